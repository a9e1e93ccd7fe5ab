// Preloaded into the agents that Node runs. It tunes V8 for a process that lives for seconds, and caches
// the compiled modules. Node accepts few of these flags in NODE_OPTIONS, and a flag on the command line
// would not reach an agent that relaunches itself.
const FLAGS = [
  // Optimized code is compiled too late to pay for itself, above all that of the WebAssembly shell parsers.
  '--no-maglev',
  '--no-turbofan',
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
  // Little of what is allocated during start-up is garbage.
  '--heap-growing-percent=400',
  '--semi-space-growth-factor=16',
  '--no-flush-bytecode',
];

const { TEST_AGENTS } = process.env;

// Holdfast's own helpers and the tests' servers inherit NODE_OPTIONS too, and are left as they are.
if (process.argv[1]?.startsWith(`${TEST_AGENTS}/`)) {
  process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.join(' '));
  process.getBuiltinModule('node:module').enableCompileCache(`${TEST_AGENTS}/compiled`);
}
