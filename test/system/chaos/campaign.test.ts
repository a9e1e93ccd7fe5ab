// Chaos test: runs workloads on a cluster while injecting faults, and checks that no guarantee is violated.
// FAULTS sets the number of faults and SEED selects them. CHAOS_LOG is a directory for logs and node state.
import { cpSync, mkdirSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { describeIf } from '../../support/needs.js';
import { collect } from '../../support/sessions.js';
import { canMount } from '../../support/small-disk.js';
import { Cluster } from './cluster.js';
import { dice } from './dice.js';
import { FAULT_NAMES, injectFaults, planFaults } from './faults.js';
import { History } from './history.js';
import { followFeed, playSession } from './play.js';
import { WORKLOADS } from './workloads.js';

const { SEED = '1', FAULTS = '30', CHAOS_LOG } = process.env;
const CALL_TIMEOUT_MS = 120_000;

/** "short job" gets one lane, because only one live session can have its name. */
const LANES = Object.keys(WORKLOADS).flatMap((name) =>
  name === 'short job' ? [name] : [name, name, name],
);

function keepLogs({ nodes, gateways, servers = [] }) {
  mkdirSync(CHAOS_LOG, { recursive: true });
  for (const [index, { name = `n${index}`, log }] of [...servers, ...nodes, ...gateways].entries())
    writeFileSync(`${CHAOS_LOG}/${name}.log`, log);
  for (const { name, scratch } of nodes)
    cpSync(scratch.home, `${CHAOS_LOG}/${name}`, {
      recursive: true,
      filter: (path) => !statSync(path).isSocket(),
    });
}

describeIf(canMount, 'permission to mount a tmpfs', 'a campaign of faults', () => {
  it(
    `loses nothing in ${FAULTS} faults, with the seed ${SEED}`,
    { timeout: FAULTS * 10_000 + 4 * CALL_TIMEOUT_MS },
    async () => {
      const cluster = new Cluster();
      onTestFinished(() => cluster.stop());
      onTestFinished(() => CHAOS_LOG && keepLogs(cluster));
      const { nodes, clients, client, scratch } = await cluster.start();
      const say = (line) => writeSync(2, `${line}\n`);
      const history = new History({ callTimeoutMs: CALL_TIMEOUT_MS, say });
      const [faultsOver, feedOver] = [new AbortController(), new AbortController()];
      const feed = followFeed(clients.at(-1), history, feedOver.signal);
      const lanes = LANES.map(async (workload, lane) => {
        for (let round = 0; !faultsOver.signal.aborted && !history.signal.aborted; round++)
          await playSession(workload, {
            clients,
            scratch,
            history,
            dice: dice(SEED, `${lane} ${round}`),
          });
      });
      await injectFaults(
        cluster,
        planFaults(dice(SEED, 'faults'), Number(FAULTS)),
        history,
        history.signal,
      );
      faultsOver.abort();
      await Promise.all(lanes);
      feedOver.abort();
      await feed;
      const counts = FAULT_NAMES.map((name) => [
        name,
        history.faults.filter((each) => each === name).length,
      ]);
      say(JSON.stringify({ faults: Object.fromEntries(counts), ...history.totals }, null, 2));

      expect(history.violations).toEqual([]);
      history.signal.throwIfAborted();
      expect(history.faults).toHaveLength(Number(FAULTS));
      expect(history.totals.sessions).toBeGreaterThanOrEqual(LANES.length);
      expect(history.totals.commands).toBeGreaterThan(history.totals.refused);
      // A duplicated start would have left a session that no client knows about.
      expect(await collect(client.list({ archiveState: 'all' }))).toEqual([]);
      expect(nodes.flatMap(({ scratch }) => scratch.layout.storedSessions())).toEqual([]);
    },
  );
});
