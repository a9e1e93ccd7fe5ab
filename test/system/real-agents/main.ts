// `npm run test:agents`: fetches what the tests need, and then runs them with loopback as their only network.
import { spawnSync } from 'node:child_process';
import { ROOT } from '../../support/scratch.js';
import { install } from './install.js';

install();
const vitest = [
  `${ROOT}node_modules/.bin/vitest`,
  'run',
  '--mode',
  'agents',
  ...process.argv.slice(2),
];
const { status, error } = spawnSync('bwrap', ['--dev-bind', '/', '/', '--unshare-net', ...vitest], {
  stdio: 'inherit',
});
if (error) console.error(`These tests need bubblewrap: ${error.message}`);
process.exit(status ?? 1);
