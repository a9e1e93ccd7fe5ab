// Runs a program on a bare PTY, with no Holdfast service in between.
import { spawnWithPty } from '../src/keeper/daemon/spawn-with-pty.js';

export function onTerminal(file, args, size, onBytes) {
  const env = { PATH: process.env.PATH, TERM: 'xterm-256color', LANG: 'C.UTF-8' };
  let child;
  const exited = new Promise((resolve) => {
    child = spawnWithPty({ file, args, env, cwd: '/', ...size }, resolve);
  });
  const buffer = Buffer.alloc(1 << 16);
  const callback = (length) => void onBytes(buffer.subarray(0, length));
  const socket = child.sources.stdout.watch({ buffer, callback }).resume();
  const ended = exited.then(() => {
    socket.destroy();
    child.dispose();
  });
  return { type: (text) => child.write(Buffer.from(text)), ended };
}
