// The test tiers. `--mode` picks one; CONTRIBUTING.md describes them.
import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const UNIT = ['test/unit/**/*.test.ts'];
const INTEGRATION = ['test/integration/**/*.test.ts'];
const SYSTEM = ['test/{system,compat}/**/*.test.ts'];

/** These need a network namespace of their own, which `npm run test:agents` makes. */
const REAL_AGENTS = ['test/system/real-agents/*.test.ts'];

/** Each of these saturates every core, so they run one at a time. */
const LOAD = ['test/system/{load,chaos}/*.test.ts'];

/** The quick tests of each area's main paths, for `npm test`. */
const CORE = [
  'keeper/keeper',
  'terminal/{start,write,read,wait,lifecycle,idempotency,lease}',
  'shell/shells',
  'agent/{approvals,conversation}',
  'workspace/workspaces',
  'supervisor/{raw-nats,bad-calls}',
  'gateway/{methods,access}',
  'mcp/listing',
  'client/sdk',
  'cli/terminal-commands',
  'docs/pages',
].map((name) => `test/integration/${name}.test.ts`);

/** The tests of processes, closing and pipes, which are repeated with macOS's implementation of the platform. */
const PORTABLE = [
  'unit/keeper/session-processes',
  'integration/system/orphans',
  'integration/keeper/keeper',
  'integration/terminal/{lifecycle,start}',
  'integration/shell/stdin',
  'system/faults/process',
  // Only Linux can choose pids. The others select the platform themselves, so Linux has already run them.
  process.platform === 'linux'
    ? 'integration/system/pid-reuse'
    : '{unit/system/ps,integration/{system/platform,keeper/pipe-end,shell/old-bash,shell/portable}}',
].map((name) => `test/${name}.test.ts`);

/** System tests take longest. Starting them first keeps every worker busy until the run ends. */
class SystemTestsFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!/\/test\/(?:system|compat)\//.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const TIERS = {
  unit: {
    include: UNIT,
    globalSetup: [],
    maxWorkers: '100%',
    // The console imports the package by name, and this tier has no build.
    alias: { 'holdfast/browser': `${import.meta.dirname}/src/client/browser.ts` },
  },
  core: { include: [...UNIT, ...CORE] },
  integration: { include: INTEGRATION },
  system: { include: SYSTEM, exclude: [...LOAD, ...REAL_AGENTS] },
  load: { include: LOAD, maxWorkers: 1 },
  // The integration and system tiers without the core tests, which CI has already run.
  rest: { include: [...INTEGRATION, ...SYSTEM], exclude: [...CORE, ...LOAD, ...REAL_AGENTS] },
  portable: { include: PORTABLE, env: { HOLDFAST_PLATFORM: 'portable' } },
  agents: { include: REAL_AGENTS, maxWorkers: 1, testTimeout: 240_000 },
};

const FILES = readdirSync(`${import.meta.dirname}/test`, { recursive: true })
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => `test/${name}`);

const mocksModules = (path) => readFileSync(`${import.meta.dirname}/${path}`).includes('vi.mock(');

/**
 * A worker runs file after file, and loads the modules that they share only once. `vi.mock` can't
 * replace a module that is already loaded, so a file that uses it gets a new worker.
 */
function projectsOf({ exclude = [], ...options }) {
  return [false, true].map((isolate) => ({
    test: {
      name: isolate ? 'isolated' : 'shared',
      isolate,
      exclude: [...exclude, ...FILES.filter((path) => mocksModules(path) !== isolate)],
      setupFiles: ['test/support/seed.ts', 'test/support/restore-globals.ts'],
      // These limits only end a test that hangs.
      testTimeout: 90_000,
      hookTimeout: 90_000,
      expect: { poll: { timeout: 30_000 } },
      // The built package is what users get, so it is not transformed.
      server: { deps: { external: [/\/dist\//] } },
      ...options,
    },
  }));
}

export default defineConfig(({ mode }) => {
  const {
    globalSetup = 'test/support/global-setup.ts',
    // Tests often wait for other processes, so there are more workers than cores.
    maxWorkers = 3,
    ...tier
    // Without a mode, `npx vitest run FILE` finds any file.
  } = TIERS[mode] ?? { include: [...UNIT, ...INTEGRATION, ...SYSTEM], exclude: REAL_AGENTS };
  const sequence = { sequencer: SystemTestsFirst };
  return { test: { globalSetup, maxWorkers, sequence, projects: projectsOf(tier) } };
});
