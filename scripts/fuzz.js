// Runs the property tests with many more cases than `npm test` gives them. `SEED=7` tries others.
import { spawnSync } from 'node:child_process';

/** Each with its count of runs, since a case may cost microseconds, or a call to a real server. */
const CAMPAIGNS = [
  [5000, 'test/fuzz', 'test/protocol/codec', 'test/terminal/text-page'],
  [
    1000,
    'test/store/journal',
    'test/store/log',
    'test/screen/emulator',
    'test/terminal/output-search',
  ],
  [1000, 'test/gateway/fuzz', 'test/supervisor/bad-calls'],
  [100_000, '--mode=hosting', 'test/agent/policy', '--testNamePattern=in real shells'],
];

for (const [runs, ...tests] of CAMPAIGNS) {
  const { status } = spawnSync(
    'node_modules/.bin/vitest',
    ['run', '--testTimeout=600000', ...tests, ...process.argv.slice(2)],
    { stdio: 'inherit', env: { ...process.env, FUZZ_RUNS: String(runs) } },
  );
  if (status !== 0) process.exitCode = 1;
}
