// Preloaded into the soak test's Node processes. On SIGUSR2, each thread runs GC and reports its heap size.
const { appendFileSync } = process.getBuiltinModule('node:fs');
const { join, dirname } = process.getBuiltinModule('node:path');
const { getHeapStatistics } = process.getBuiltinModule('node:v8');
const { isMainThread } = process.getBuiltinModule('node:worker_threads');

// Child processes then preload this file too.
const wrapper = (process.execPath = process.env.COLLECTING_NODE);

function collect() {
  // The second pass frees the buffers that the first found unreachable.
  globalThis.gc();
  globalThis.gc();
  const heap = getHeapStatistics();
  const figures = [heap.used_heap_size + heap.external_memory, heap.total_physical_size];
  appendFileSync(join(dirname(wrapper), `${process.pid}`), `${JSON.stringify(figures)}\n`);
}

const threads = new BroadcastChannel('collect');
threads.onmessage = collect;
threads.unref();
if (isMainThread) {
  process.on('SIGUSR2', () => {
    threads.postMessage('');
    collect();
  });
}
