// Runs `holdfast up` in a scratch directory, configured so that archived sessions never expire.
import { execFileSync } from 'node:child_process';
import { connect } from 'holdfast';
import { LocalServices } from '../../src/local/local-services.js';
import { CLI } from '../support/scratch.js';
import { agentsSetting } from '../support/scripted.js';

export const STATES = new URL('states/', import.meta.url).pathname;

export const ENV = {
  PATH: '/usr/bin:/bin',
  HOLDFAST_NODE: 'stored',
  HOLDFAST_AGENTS: agentsSetting(),
  HOLDFAST_LIMITS_RETENTION: '36500d',
};

export async function up({ env, home }) {
  execFileSync(process.execPath, [CLI, 'up', '-d'], { env, stdio: 'pipe' });
  const local = new LocalServices({ home });
  const { natsUrl: nats, gatewayUrl: url } = local.status();
  return { local, url, client: await connect({ nats, owner: 'me', config: '/dev/null' }) };
}
