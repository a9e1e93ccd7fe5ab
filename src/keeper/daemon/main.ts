// The keeper's entry point: `keeper.js ID KIND BUILD CAPACITY`, run in the state directory. Its
// paths are relative, so it keeps working if that directory moves. It is one bundle and loads
// nothing later, so it also survives the removal of its installation.
import { writeSync } from 'node:fs';
import { syncNow } from '../../store/append-file.js';
import { closeInheritedDescriptors } from '../../system/inherited-descriptors.js';
import { Keeper } from './keeper.js';
import { ControlSocket } from './control-socket.js';

/** How often the keeper checks that its socket and its session directories still exist. */
const CHECK_MS = 1000;

const [id = '', kind, build = '', capacity] = process.argv.slice(2);

// A title that neither `pkill holdfast` nor `pkill node` matches, since that would end every
// session.
process.title = 'hf-keeper';

closeInheritedDescriptors();

// The log may be on a full disk.
process.stderr.on('error', () => {});

// An error in handling one child must not close the other children's terminals.
process.on('uncaughtException', (error) => console.error(new Date().toISOString(), error));

const keeper = new Keeper(
  { id, kind: kind === 'pipes' ? 'pipes' : 'pty', build, capacity: Number(capacity) },
  () => {
    clearInterval(checks);
    controlSocket.close();
    void syncNow().then(() => process.exit(0));
  },
);

const controlSocket = new ControlSocket(`./keepers/${id}`, (socket) => keeper.accept(socket));
controlSocket.listen(() => writeSync(1, 'ready\n'));

const checks = setInterval(() => {
  keeper.killAbandoned();
  controlSocket.repair();
}, CHECK_MS);
