// The faults that the chaos test injects. Each resolves once it has been undone.
import { rm, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { readProcessRecord } from '../../../src/store/process-record.js';
import { readDirectoryIfPresent } from '../../../src/system/files.js';
import { readStat, sendSignal } from '../../../src/system/process-identity.js';
import {
  eventually,
  isRunning,
  keepersOf,
  kill,
  withoutDescriptors,
} from '../../support/processes.js';

/** One fault in six lasts long enough for a node to be marked unreachable. */
const faultDuration = ({ between }) =>
  between(1, 6) === 1 ? between(4000, 6000) : between(50, 1500);

async function pause(pid, { ms }) {
  sendSignal(pid, 'SIGSTOP');
  await sleep(ms);
  sendSignal(pid, 'SIGCONT');
}

const exhaustDescriptors = (pid, { ms }) => withoutDescriptors(pid, () => sleep(ms));

async function restart(end, begin, { ms }) {
  await end();
  await sleep(ms);
  await begin();
}

async function breakLink({ link }, how, { ms }) {
  for (const proxy of link) proxy[how]();
  await sleep(ms);
  for (const proxy of link) proxy.restore();
}

async function fill({ name, disk }, { ms }, history) {
  const time = { node: name, from: Date.now(), to: Infinity };
  history.fills.push(time);
  const error = await writeFile(`${disk}/ballast`, Buffer.alloc(64 << 20)).catch(
    (thrown) => thrown,
  );
  if (error?.code !== 'ENOSPC') throw new Error('The disk did not fill');
  await sleep(ms);
  await rm(`${disk}/ballast`);
  time.to = Date.now();
}

async function keeperOf({ scratch }, { choice }) {
  const keepers = await eventually(
    'a keeper',
    () => {
      const found = keepersOf(scratch.home);
      return found.length > 0 && found;
    },
    120_000,
  );
  return keepers[choice % keepers.length];
}

function sessionsIn({ scratch: { layout } }, keeperPid) {
  const isKept = (key) => {
    const directory = layout.session(key);
    const runs = readDirectoryIfPresent(`${directory}/runs`).map(
      (run) => `${directory}/runs/${run}`,
    );
    const records = [directory, ...runs].map(readProcessRecord);
    return records.some((record) => record?.keeper?.pid === keeperPid && !record.exit);
  };
  return layout
    .storedSessions()
    .filter(isKept)
    .map(({ sessionId }) => sessionId);
}

const endSupervisor = (signal) => (node, draw) =>
  restart(
    () => node.killSupervisor(signal),
    () => node.startSupervisor(),
    draw,
  );
const breakShard =
  (how) =>
  (node, { choice }) =>
    node.breakShards(how, { only: choice % 2 });

/** Faults by kind of target, each as `[weight, inject]`. */
const FAULTS = {
  nodes: {
    'shard killed': [6, breakShard('throw')],
    'shard paused': [3, breakShard('pause')],
    'shard hung': [1, breakShard('hang')],
    'supervisor killed': [6, endSupervisor('SIGKILL')],
    'supervisor stopped': [2, endSupervisor('SIGTERM')],
    'supervisor paused': [4, (node, draw) => pause(node.supervisor.pid, draw)],
    'supervisor out of descriptors': [
      3,
      (node, draw) => exhaustDescriptors(node.supervisor.pid, draw),
    ],
    "node's link cut": [3, (node, draw) => breakLink(node, 'cut', draw)],
    "node's link stalled": [3, (node, draw) => breakLink(node, 'stall', draw)],
    'disk filled': [4, fill],
    'keeper paused': [2, async (node, draw) => pause(await keeperOf(node, draw), draw)],
    'keeper out of descriptors': [
      2,
      async (node, draw) => exhaustDescriptors(await keeperOf(node, draw), draw),
    ],
    'keeper killed': [
      1,
      async (node, draw, history) => {
        const pid = await keeperOf(node, draw);
        // A stopped keeper can't accept another session while its sessions are listed.
        sendSignal(pid, 'SIGSTOP');
        await eventually(
          'the keeper to stop',
          () => readStat(pid)?.state === 'T' || !isRunning(pid),
        );
        history.victims.push(...sessionsIn(node, pid));
        await kill(pid);
      },
    ],
  },
  gateways: {
    'gateway killed': [3, (gateway, draw) => restart(() => gateway.kill(), gateway.begin, draw)],
    'gateway paused': [2, (gateway, draw) => pause(gateway.child.pid, draw)],
    'gateway out of descriptors': [
      1,
      (gateway, draw) => exhaustDescriptors(gateway.child.pid, draw),
    ],
    "client's link cut": [2, (gateway, draw) => breakLink(gateway, 'cut', draw)],
  },
  servers: {
    'NATS server killed': [
      3,
      (server, draw) =>
        restart(
          () => server.kill(),
          () => server.start(),
          draw,
        ),
    ],
    'NATS server paused': [2, (server, draw) => pause(server.child.pid, draw)],
  },
};

const KINDS = Object.entries(FAULTS).flatMap(([group, faults]) =>
  Object.entries(faults).map(([name, [weight, inject]]) => ({ group, name, weight, inject })),
);

export const FAULT_NAMES = KINDS.map(({ name }) => name);

/** Plans each kind once, so that a short run covers them all, and then picks by weight. */
export function planFaults(dice, count) {
  const weighted = KINDS.flatMap((kind) => Array(kind.weight).fill(kind));
  const first = KINDS.map((kind) => [dice.between(0, 1e6), kind]).sort(([a], [b]) => a - b);
  return Array.from({ length: count }, (_, index) => ({
    ...(first[index]?.[1] ?? dice.pick(weighted)),
    ...{ target: dice.between(0, 5), choice: dice.between(0, 59), ms: faultDuration(dice) },
    restMs: dice.between(100, 1200),
  }));
}

/** Faults overlap, but at most one is active per node, per gateway, and across all NATS servers. */
export async function injectFaults(cluster, plan, history, signal) {
  const busy = new Map();
  for (const fault of plan) {
    const { group, name } = fault;
    const target = cluster[group][fault.target % cluster[group].length];
    const place = group === 'servers' ? group : target;
    await busy.get(place);
    if (signal.aborted) break;
    history.noteFault(name, target.name ?? `n${cluster.servers.indexOf(target)}`, fault.ms);
    const done = fault.inject(target, fault, history).then(() => cluster.recovered(target));
    busy.set(
      place,
      done.catch((error) => history.fail(new Error(`${name}: ${error.message}`))),
    );
    await sleep(fault.restMs);
  }
  await Promise.all(busy.values());
}
