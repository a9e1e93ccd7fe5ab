import { defineConfig } from 'vitest/config';

/** Each of these keeps every core busy, so they are run one at a time, by `npm run test:heavy`. */
const HEAVY = [
  'test/*/{load,crashes,odd-output,cluster,rolling,compose,campaign,checker}.test.ts',
  'test/package/install.test.ts',
  'test/compat/upgrade.test.ts',
];

/** These mostly wait for nodes to fall silent. */
const FLEET = ['test/fleet/{silence,membership,placement,tools,examples}.test.ts'];

/** The tests of processes, closing and pipes, which `npm run test:portable` repeats on macOS's platform. */
const PORTABLE = [
  'test/system/orphans.test.ts',
  'test/keeper/keeper.test.ts',
  'test/terminal/session-processes.test.ts',
  'test/session/{lifecycle,start}.test.ts',
  'test/exec/stdin.test.ts',
  'test/faults/process.test.ts',
  // Only Linux can choose pids. On Linux, `npm test` has already run the others on that platform.
  ...(process.platform === 'linux'
    ? ['test/system/pid-reuse.test.ts']
    : ['test/{system/platform,keeper/pipe-end,exec/old-bash,exec/portable}.test.ts']),
];

const BY_MODE = {
  heavy: HEAVY,
  fleet: FLEET,
  hosting: ['test/{agent,workspace}/*.test.ts'],
  faults: ['test/faults/*.test.ts'],
  console: ['test/console/*.test.ts'],
  agents: ['test/real-agents/*.test.ts'],
};

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'portable' ? PORTABLE : (BY_MODE[mode] ?? ['test/**/*.test.ts']),
    exclude: ['heavy', 'portable'].includes(mode)
      ? []
      : BY_MODE[mode]
        ? HEAVY
        : Object.values(BY_MODE).flat(),
    env: mode === 'portable' ? { HOLDFAST_PLATFORM: 'portable' } : {},
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/seed.ts',
    // Tests mostly wait for other processes. The limits only end a test that hangs.
    maxWorkers: { heavy: 1, agents: 1, console: 2 }[mode] ?? 4,
    testTimeout: mode === 'agents' ? 240_000 : 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000 } },
    // The built package is what users get, so it is not transformed.
    server: { deps: { external: [/\/dist\//] } },
  },
}));
