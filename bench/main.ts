// `npm run bench [-- NAME...]`: compares Holdfast with its baselines. Each benchmark gets fresh services.
import { availableParallelism, cpus } from 'node:os';
import { agent } from './agent.js';
import { busyEcho } from './busy-echo.js';
import { checkpoint } from './checkpoint.js';
import { webConsole } from './console.js';
import { consoleLog } from './console-log.js';
import { copies } from './copies.js';
import { echo } from './echo.js';
import { exec } from './exec.js';
import { flood } from './flood.js';
import { gateway } from './gateway.js';
import { history } from './history.js';
import { idle } from './idle.js';
import { ls } from './ls.js';
import { memory } from './memory.js';
import { recovery } from './recovery.js';
import { scale } from './scale.js';
import { screen } from './screen.js';
import { withServices } from './services.js';
import { soak } from './soak.js';
import { start } from './start.js';
import { tmuxVersion } from './tmux.js';
import { wait } from './wait.js';

const TARGETS = {
  flood,
  echo,
  'busy-echo': busyEcho,
  screen,
  exec,
  wait,
  start,
  idle,
  recovery,
  history,
  ls,
};
const BENCHMARKS = {
  ...TARGETS,
  gateway,
  copies,
  agent,
  checkpoint,
  memory,
  console: webConsole,
  'console-log': consoleLog,
  scale,
  soak,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TARGETS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown)
  throw new Error(`No benchmark ${unknown}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);

console.log(
  `${availableParallelism()} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.versions.node}, ${tmuxVersion()}`,
);
for (const name of names) await withServices(BENCHMARKS[name]);
