// Preloaded into a supervisor under test, to kill or hang its shard threads from the inside.
/* eslint-disable @typescript-eslint/no-require-imports -- only CommonJS is preloaded into threads */
const fs = require('node:fs');
const { createServer } = require('node:net');
const { isMainThread, threadId } = require('node:worker_threads');

const directory = process.env.SHARD_FAULTS;

const FAULTS = {
  throw() {
    throw new Error('an injected fault');
  },
  hang() {
    for (;;);
  },
  pause(socket) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
    socket.destroy();
  },
  // It yields, or on a busy machine the shard would be killed for hanging before its heap is full.
  exhaust(socket, heap = []) {
    for (let count = 0; count < 8; count++) heap.push(new Array(100_000).fill(heap.length));
    setImmediate(FAULTS.exhaust, socket, heap);
  },
};

if (!isMainThread) {
  createServer((socket) => {
    socket.on('error', () => {}).once('data', (fault) => FAULTS[fault](socket));
    socket.write('ready');
  }).listen(`${directory}/${process.pid}-${threadId}`);

  // While the file `poison` holds a session id, a thread dies whenever it opens that session's output.
  const { openSync } = fs;
  fs.openSync = (path, ...rest) => {
    if (/\/stdout\.\d+$/.test(path) && fs.existsSync(`${directory}/poison`)) {
      if (path.includes(fs.readFileSync(`${directory}/poison`, 'utf8'))) process.exit(1);
    }
    return openSync(path, ...rest);
  };
}
