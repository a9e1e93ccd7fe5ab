// `npm run bench [-- NAME...]`: measures Holdfast beside its baselines, in one run.
// The services are those of `holdfast up`, with the default settings, in a scratch folder.
import { availableParallelism, cpus } from 'node:os';
import { connect } from 'holdfast';
import { LocalServices } from '../src/local/local-services.js';
import { agentsSetting } from '../test/support/scripted.js';
import { Scratch } from '../test/support/scratch.js';
import { agent } from './agent.js';
import { webConsole } from './console.js';
import { copies } from './copies.js';
import { echo } from './echo.js';
import { exec } from './exec.js';
import { flood } from './flood.js';
import { gateway } from './gateway.js';
import { memory } from './memory.js';
import { scale } from './scale.js';

const USUAL = { flood, echo, exec, gateway, copies, agent, memory };
const BENCHMARKS = { ...USUAL, scale, console: webConsole };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(USUAL);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown)
  throw new Error(`No benchmark ${unknown}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);

const scratch = new Scratch({ env: { HOLDFAST_AGENTS: agentsSetting() } });
for (const name of Object.keys(process.env)) {
  if (/^(?:HOLDFAST|XDG)_/.test(name)) delete process.env[name];
}
Object.assign(process.env, scratch.env);
process.once('SIGINT', () => scratch.remove().then(() => process.exit(130)));

let client;
try {
  client = await connect();
  const services = new LocalServices({ home: scratch.home });
  console.log(
    `${availableParallelism()} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.versions.node}`,
  );
  for (const name of names) {
    await BENCHMARKS[name]({ scratch, client, services, natsUrl: services.status().natsUrl });
  }
} finally {
  await client?.close();
  await scratch.remove();
}
