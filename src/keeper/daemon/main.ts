// The keeper process: `keeper.js ID KIND BUILD CAPACITY`, started in the state directory.
// All its paths are relative to that, so it follows a move.
// It is bundled whole and loads nothing later, so it survives the removal of its installation.
import { writeSync } from 'node:fs';
import { closeInheritedDescriptors, syncNow } from '../../store/log-writer.js';
import { Keeper } from './keeper.js';
import { ControlSocket } from './control-socket.js';

/** How often it looks whether its socket and its sessions' directories are still there. */
const CHECK_MS = 1000;

const [id = '', kind, build = '', capacity] = process.argv.slice(2);

// Neither `pkill holdfast` nor `pkill node` is a wish to end every session.
process.title = 'hf-keeper';

closeInheritedDescriptors();

// Its log may be on a full disk.
process.stderr.on('error', () => {});

// A fault in handling one child must not take the others' terminals with it.
process.on('uncaughtException', (error) => console.error(new Date().toISOString(), error));

const keeper = new Keeper(
  { id, kind: kind === 'pipes' ? 'pipes' : 'pty', build, capacity: Number(capacity) },
  () => {
    clearInterval(checks);
    listener.close();
    void syncNow().then(() => process.exit(0));
  },
);

const listener = new ControlSocket(`./keepers/${id}`, (socket) => keeper.accept(socket));
listener.listen(() => writeSync(1, 'ready\n'));

const checks = setInterval(() => {
  keeper.endAbandoned();
  listener.repair();
}, CHECK_MS);
