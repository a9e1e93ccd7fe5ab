// Runs one chaos session from start to deletion: its workload, subscribers and final state.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { processesOf } from '../../support/agents.js';
import { eventually } from '../../support/processes.js';
import { collect } from '../../support/sessions.js';
import { WORKLOADS } from './workloads.js';

const textOf = (bytes) => Buffer.from(bytes).toString('latin1');

function numbersIn(path) {
  return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1).map(Number) : [];
}

async function follow(handle, trace, signal) {
  const output = async () => {
    for await (const { offset, data, gap } of handle.output({ signal }))
      trace.chunks.push({ offset, text: textOf(data), gap });
  };
  const events = async () => {
    for await (const event of handle.events({ signal })) trace.events.push(event);
  };
  await Promise.all([events(), handle.facts.kind === 'terminal' && output()]);
}

async function runSession(trace, { clients, history, dice, cwd, signal }) {
  const { params, play, review } = WORKLOADS[trace.workload](dice);
  const [client, watcher, reader] = [0, 1, 2].map(() => dice.pick(clients));
  trace.results = [];
  const expectThat = (what, actual, expected) => trace.results.push({ what, actual, expected });
  const insist = async (what, work) => {
    for (const deadline = Date.now() + history.callTimeoutMs; ; await sleep(200)) {
      try {
        return await trace.call(what, work());
      } catch (error) {
        if (error.code !== 'storage_full' || Date.now() > deadline) throw error;
      }
    }
  };
  const session = await insist('start', () =>
    client[params.agentId ? 'createAgent' : 'start']({ ...params, cwd }),
  );
  trace.facts = session.facts;
  const following = follow(await trace.call('find', watcher.session(session.id)), trace, signal);
  // It is awaited below.
  following.catch(() => {});
  const scene = { session, trace, client, insist, expectThat };
  await play(scene).catch((error) => {
    // The checker decides whether the session was allowed to have ended.
    if (error.code !== 'invalid_lifecycle') throw error;
  });
  await trace.call('close', session.close());
  await trace.call('the followers', following);
  const again = await trace.call('find', reader.session(session.id));
  // An unreachable node's replica may be stale.
  const reach = async () => {
    while (!again.facts.reachable)
      await sleep(200, undefined, { signal }).then(() => again.refresh());
  };
  await trace.call('get', reach());
  trace.facts = again.facts;
  trace.leftOver = processesOf(session);
  trace.storedEvents = await trace.call('events', collect(again.events()));
  if (!params.agentId)
    trace.stored = (await trace.call('read', collect(again.output())))
      .map(({ data }) => textOf(data))
      .join('');
  const fed = () => [...(history.fed.get(session.id) ?? [])];
  // On a timeout, the checker reports the missing events.
  await eventually(
    'the feed',
    () => fed().length >= trace.facts.lastSeq,
    history.callTimeoutMs,
  ).catch(() => {});
  trace.fed = fed();
  trace.effects = numbersIn(`${cwd}/effects`);
  trace.starts = numbersIn(`${cwd}/starts`).length;
  await review?.(scene);
  trace.whole = true;
  return session;
}

export async function playSession(workload, { scratch, ...setting }) {
  const { history } = setting;
  const trace = history.begin(workload);
  const cwd = mkdtempSync(scratch.path('work-'));
  const over = new AbortController();
  try {
    const session = await runSession(trace, { ...setting, cwd, signal: over.signal });
    if (history.isSound(trace)) await trace.call('delete', session.delete());
    history.fed.delete(session.id);
    rmSync(cwd, { recursive: true });
  } catch (error) {
    if (!trace.calls.some((call) => call.hung || call.error?.message === error.message))
      history.fail(error);
  } finally {
    over.abort();
    history.end(trace);
  }
}

/** Records every event from the feed until the signal is aborted. */
export async function followFeed(client, history, signal) {
  try {
    for await (const { events } of client.feed({}, { signal })) {
      for (const { sessionId, seq } of events)
        history.fed.set(sessionId, (history.fed.get(sessionId) ?? new Set()).add(seq));
    }
  } catch (error) {
    if (!signal.aborted) history.fail(error);
  }
}
