// Work goes on in a cluster while faults are injected, and the checker finds no promise broken.
// FAULTS says how many, and SEED which. CHAOS_LOG names a directory for the services' logs and the nodes' state.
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
const PATIENCE_MS = 120_000;

/** A name has one session at a time. */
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

describeIf(canMount, 'the right to mount a small disk', 'a campaign of faults', () => {
  it(
    `loses nothing in ${FAULTS} faults, with the seed ${SEED}`,
    { timeout: FAULTS * 10_000 + 4 * PATIENCE_MS },
    async () => {
      const cluster = new Cluster();
      onTestFinished(() => cluster.stop());
      onTestFinished(() => CHAOS_LOG && keepLogs(cluster));
      const { nodes, clients, client, scratch } = await cluster.start();
      const say = (line) => writeSync(2, `${line}\n`);
      const history = new History({ patienceMs: PATIENCE_MS, say });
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
      // A start that was made twice would have left a session that no client knows.
      expect(await collect(client.list({ archiveState: 'all' }))).toEqual([]);
      expect(nodes.flatMap(({ scratch }) => scratch.layout.storedSessions())).toEqual([]);
    },
  );
});
