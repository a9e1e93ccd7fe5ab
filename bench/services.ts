// Runs the services of `holdfast up` in a scratch directory for a benchmark.
import { connect } from 'holdfast';
import pLimit from 'p-limit';
import { LocalServices } from '../src/local/local-services.js';
import { keepersOf } from '../test/support/processes.js';
import { Scratch } from '../test/support/scratch.js';
import { agentsSetting } from '../test/support/scripted.js';

const CONCURRENCY = 16;

const open = new Set();
process.once('SIGINT', () =>
  Promise.all([...open].map((each) => each.stop())).then(() => process.exit(130)),
);

export const manyTimes = (count, work) => pLimit(CONCURRENCY).map(Array(count).keys(), work);

class Services {
  scratch = new Scratch({
    env: { HOLDFAST_AGENTS: agentsSetting(), HOLDFAST_LIMITS_SESSIONS_PER_OWNER: '2048' },
  });
  #local = new LocalServices({ home: this.scratch.home });

  async start() {
    open.add(this);
    for (const name of Object.keys(process.env)) {
      if (/^(?:HOLDFAST|XDG)_/.test(name)) delete process.env[name];
    }
    Object.assign(process.env, this.scratch.env);
    this.client = await connect();
    ({ natsUrl: this.natsUrl, gatewayUrl: this.gatewayUrl } = this.#local.status());
    return this;
  }

  /** All of Holdfast's processes, by kind. */
  get pids() {
    const services = this.#local.status().services.map(({ service, pid }) => [service, [pid]]);
    return { ...Object.fromEntries(services), keepers: keepersOf(this.scratch.home) };
  }

  async stop() {
    open.delete(this);
    await this.client?.close();
    await this.scratch.remove();
  }
}

/** The optional `use.prepare` is called with the scratch directory before the services start. */
export async function withServices(use) {
  const services = new Services();
  try {
    await use.prepare?.(services.scratch);
    return await use(await services.start());
  } finally {
    await services.stop();
  }
}
