// The checks behind `/healthz` and `/readyz`.
import { respondsToPing, type NatsConnection } from '../bus/connection.js';
import type { TokenStore } from '../bus/token-store.js';
import { waitAtMost } from '../system/timers.js';
import type { Upstreams } from './upstreams.js';

const CHECK_TIMEOUT_MS = 2000;

/** Each check resolves with a description of the problem, or with undefined if healthy. */
export interface HealthChecks {
  /** The gateway can reach NATS. */
  live(): Promise<string | undefined>;
  /** A call could be served: a supervisor and JetStream respond too. */
  ready(): Promise<string | undefined>;
}

async function succeedsInTime(probe: Promise<unknown>): Promise<boolean> {
  const succeeded = probe.then(
    () => true,
    () => false,
  );
  return (await waitAtMost(CHECK_TIMEOUT_MS, succeeded)) ?? false;
}

export function healthChecks(
  nats: NatsConnection,
  tokens: Pick<TokenStore, 'get'>,
  upstreams: Pick<Upstreams, 'of'>,
): HealthChecks {
  const live = async (): Promise<string | undefined> =>
    (await respondsToPing(nats)) ? undefined : 'NATS is unavailable';
  const ready = async (): Promise<string | undefined> => {
    const problem = await live();
    if (problem) return problem;
    // Any owner and any token id will do: the probes only test that a reply comes.
    const listing = upstreams
      .of('holdfast')
      .request('node.list', () => ({}), AbortSignal.timeout(CHECK_TIMEOUT_MS));
    if (!(await succeedsInTime(listing))) return 'no supervisor responds';
    return (await succeedsInTime(tokens.get('0'))) ? undefined : 'JetStream is unavailable';
  };
  return { live, ready };
}
