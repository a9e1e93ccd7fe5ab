// The keeper process: `keeper.js ID KIND BUILD CAPACITY`, started in the folder of keepers' sockets.
// It is bundled whole and loads nothing later, so it survives the removal of its installation.
import { writeSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { closeInheritedDescriptors, syncNow } from '../store/log-writer.js';
import { Keeper } from './keeper.js';

const [id = '', kind, build = '', capacity] = process.argv.slice(2);

// Neither `pkill holdfast` nor `pkill node` is a wish to end every session.
process.title = 'hf-keeper';

closeInheritedDescriptors();

// Its log may be on a full disk.
process.stderr.on('error', () => {});

// A fault in handling one child must not take the others' terminals with it.
process.on('uncaughtException', (error) => console.error(new Date().toISOString(), error));

const sockets = new Set<Socket>();

const keeper = new Keeper(
  { id, kind: kind === 'pipes' ? 'pipes' : 'pty', build, capacity: Number(capacity) },
  () => {
    server.close();
    for (const socket of sockets) socket.destroy();
    void syncNow().then(() => process.exit(0));
  },
);

const server = createServer((socket) => {
  sockets.add(socket.on('close', () => sockets.delete(socket)));
  keeper.accept(socket);
});

// A relative path is short enough for a socket, wherever the state folder is.
server.listen(`./${id}`, () => writeSync(1, 'ready\n'));
