// Runs the property tests with many more cases than `npm test` does. `SEED=7` tries other cases.
import { spawnSync } from 'node:child_process';

/** Each entry is a run count and test paths. A case may cost microseconds or a call to a real server. */
const CAMPAIGNS = [
  [5000, 'test/unit'],
  [
    1000,
    'test/integration/gateway/fuzz',
    'test/integration/supervisor/bad-calls',
    'test/integration/agent/frames-fuzz',
    'test/integration/workspace/git-fuzz',
    'test/integration/workspace/revert-fuzz',
    'test/integration/system/shell-quoting',
  ],
  [100_000, 'test/integration/agent/shell-rules'],
];

for (const [runs, ...tests] of CAMPAIGNS) {
  const { status } = spawnSync(
    'node_modules/.bin/vitest',
    ['run', '--testTimeout=600000', ...tests, ...process.argv.slice(2)],
    { stdio: 'inherit', env: { ...process.env, FUZZ_RUNS: String(runs) } },
  );
  if (status !== 0) process.exitCode = 1;
}
