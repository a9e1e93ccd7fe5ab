// Tests the chaos checker on real sessions, each with one fault injected between client and session.
import { spawn } from 'node:child_process';
import { describe, expect, it, onTestFinished } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { endProcess } from '../../support/nats-server.js';
import { kill } from '../../support/processes.js';
import { agentsSetting } from '../../support/scripted.js';
import { History } from './history.js';
import { followFeed, playSession } from './play.js';
import { WORKLOADS } from './workloads.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

/** Choices that produce the shortest session of each workload. */
const LOWEST = { between: (least) => least, pick: ([first]) => first };

/** `plant` returns faulty overrides for a session handle's methods. */
function withPlanted(client, plant) {
  const wrapped = (open) => async (params) => {
    const handle = await open(params);
    return Object.assign(Object.create(handle), plant(handle));
  };
  const { start, session, createAgent } = client;
  return { start: wrapped(start), session: wrapped(session), createAgent: wrapped(createAgent) };
}

async function violationsOf(workload, plant, { callTimeoutMs = 60_000, diskFull = false } = {}) {
  const history = new History({ callTimeoutMs });
  const [{ node }] = (await stack.client.call('node.list', {})).nodes;
  if (diskFull) history.fills.push({ node, from: 0, to: Infinity });
  const over = new AbortController();
  const feed = followFeed(stack.client, history, over.signal);
  const clients = [withPlanted(stack.client, plant)];
  await playSession(workload, { clients, scratch: stack.scratch, history, dice: LOWEST });
  over.abort();
  await feed;
  if (history.violations.length === 0) history.signal.throwIfAborted();
  return history.violations.map(({ kind }) => kind);
}

/** `change` returns the items that replace each item of the stream. */
const inStream = (name, change) => (handle) => ({
  async *[name](options) {
    let index = 0;
    for await (const item of handle[name](options)) yield* change(item, index++);
  },
});

const inThirdWrite = (instead) => (handle) => ({
  write: (input) => (input === '3\n' ? instead(handle, input) : handle.write(input)),
});

const rejection = (code) => Object.assign(new Error('planted'), { code });

const PLANTED = [
  [
    'byte lost',
    'numbered output',
    inStream('output', (chunk) => [{ ...chunk, data: chunk.data.subarray(1) }]),
  ],
  [
    'byte doubled',
    'numbered output',
    inStream('output', (chunk, index) => (index ? [chunk] : [chunk, chunk])),
  ],
  ['command lost', 'numbered writes', inThirdWrite(async () => ({}))],
  [
    'command doubled',
    'numbered writes',
    inThirdWrite((handle, input) => handle.write(input + input)),
  ],
  [
    'command out of order',
    'numbered writes',
    (handle) => ({
      write: (input) => handle.write({ '3\n': '4\n', '4\n': '3\n' }[input] ?? input),
    }),
  ],
  [
    'refused command carried out',
    'numbered writes',
    inThirdWrite((handle, input) =>
      handle.write(input).then(() => Promise.reject(rejection('storage_full'))),
    ),
  ],
  [
    'refused command carried out',
    'agent turns',
    (handle) => ({ respond: (id) => handle.respond(id, 'allow') }),
  ],
  [
    'wrong result',
    'execs and a monitor',
    (handle) => ({ exec: async (params) => ({ ...(await handle.exec(params)), exitCode: 0 }) }),
  ],
  [
    'hole in events',
    'numbered output',
    inStream('events', (event) => (event.seq === 2 ? [] : [event])),
  ],
  [
    'illegal transition',
    'numbered output',
    inStream('events', (event) => [
      { ...event, type: { running: 'exited', exited: 'running' }[event.type] ?? event.type },
    ]),
  ],
  [
    'illegal transition',
    'agent turns',
    inStream('events', (event) => [
      event.type === 'agent_started' ? { ...event, type: 'completed' } : event,
    ]),
  ],
  ['call failed', 'numbered writes', inThirdWrite(() => Promise.reject(rejection('internal')))],
  ['call failed', 'numbered writes', inThirdWrite(() => Promise.reject(rejection('storage_full')))],
  [
    'command garbled',
    'numbered writes',
    inThirdWrite((handle, input) => handle.write(`${input}\n`)),
  ],
  [
    'wrong result',
    'numbered output',
    (handle) => ({ wait: (...args) => handle.wait(...args).then(() => ({ kind: 'lost' })) }),
  ],
  [
    'call left hanging',
    'numbered writes',
    inThirdWrite(() => new Promise(() => {})),
    { callTimeoutMs: 5000 },
  ],
  [
    'session lost',
    'numbered writes',
    inThirdWrite((handle, input) => kill(stack.keeperOf(handle)).then(() => handle.write(input))),
  ],
  [
    'process left over',
    'numbered output',
    (handle) => ({
      async close() {
        await handle.close();
        const stray = spawn('sleep', ['600'], {
          env: { PATH: process.env.PATH, HOLDFAST_SESSION: handle.id },
        });
        onTestFinished(() => endProcess(stray));
      },
    }),
  ],
];

describe('the checker', () => {
  it.each(Object.keys(WORKLOADS))('finds nothing wrong with %s', async (workload) => {
    expect(await violationsOf(workload, () => ({}))).toEqual([]);
  });

  it.each(PLANTED)('catches "%s" in %s', async (kind, workload, plant, options) => {
    expect(await violationsOf(workload, plant, options)).toContain(kind);
  });

  it('allows a write to be rejected on a full disk, but not a close or delete', async () => {
    const reject = () => Promise.reject(rejection('storage_full'));
    const onFullDisk = (plant) => violationsOf('numbered writes', plant, { diskFull: true });
    expect(await onFullDisk(inThirdWrite(reject))).toEqual([]);
    expect(await onFullDisk(() => ({ close: reject }))).toContain('call failed');
    expect(await onFullDisk(() => ({ delete: reject }))).toContain('call failed');
  });
});
