// Test helpers for agent sessions.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readProc } from '../../src/system/process-identity.js';
import { allPids, eventually } from './processes.js';

export * from './scripted.js';

/** Creates an agent in a new directory. `quirks` selects the scripted agent's misbehaviours. */
export function newAgent(stack, { quirks, client = stack.client, ...params } = {}) {
  const cwd = mkdtempSync(stack.scratch.path('work-'));
  return client.createAgent({
    agentId: 'scripted',
    cwd,
    env: quirks && { QUIRKS: quirks },
    ...params,
  });
}

function linesIn(agent, name) {
  const path = `${agent.facts.cwd}/${name}`;
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

/**
 * Returns the `method` messages that the scripted agent received, across restarts. Without
 * `method`, returns the replies it received.
 */
export function received(agent, method) {
  return linesIn(agent, 'received').filter((message) => message.method === method);
}

export const allReceived = (agent) => linesIn(agent, 'received');

/** The inputs of the tools that the scripted agent has run. */
export const ran = (agent) => linesIn(agent, 'ran');

/** Releases the scripted agent from the named gate. */
export const open = (agent, name) => writeFileSync(`${agent.facts.cwd}/${name}`, '');

export async function allEvents(agent, turnId) {
  const events = [];
  for (let page; !page || events.at(-1).seq < page.lastSeq; events.push(...page.events))
    page = await agent.call('session.events', { after: events.at(-1)?.seq, limit: 1000 });
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  return events.filter((event) => !turnId || event.turnId === turnId);
}

export async function typesOf(agent, turnId) {
  return (await allEvents(agent, turnId)).map(({ type }) => type);
}

export async function dataIn(agent, turnId, type) {
  return (await allEvents(agent, turnId))
    .filter((event) => event.type === type)
    .map(({ data }) => data);
}

/** Waits for the first matching event since the session started. */
export async function nextEvent(agent, type, turnId) {
  for await (const event of agent.events({ signal: AbortSignal.timeout(60_000) }))
    if (event.type === type && (!turnId || event.turnId === turnId)) return event;
  throw new Error(`The session closed with no ${type} event.`);
}

/** Waits for the turn's next approval. */
export async function asked(agent, turnId) {
  const { outcome } = await agent.wait({ turnId, timeoutMs: 60_000 });
  const recentEvents =
    outcome.kind === 'action' ? '' : JSON.stringify((await allEvents(agent)).slice(-8));
  expect(outcome, recentEvents).toMatchObject({ kind: 'action' });
  return outcome.actions[0];
}

/** Waits for the turn to end, and returns its outcome and `text`. */
export async function ended(agent, turnId, phase) {
  const { outcome, text } = await agent.wait({ turnId, timeoutMs: 60_000 });
  expect(outcome).toMatchObject({ kind: 'settled', ...(phase && { phase }) });
  return { ...outcome, text };
}

export async function setApproval(agent, approvalMode, more) {
  const expectedRevision = (await agent.refresh()).approvalRevision;
  return agent.call('agent.setApproval', { approvalMode, expectedRevision, ...more });
}

/** Runs a turn to its end. */
export async function turn(agent, prompt, phase = 'completed') {
  return ended(agent, await agent.prompt(prompt), phase);
}

/** Returns the command lines of the processes whose environment has the session's id. */
export function processesOf({ id }) {
  return allPids()
    .filter((pid) => readProc(`${pid}/environ`)?.includes(`HOLDFAST_SESSION=${id}`))
    .flatMap((pid) => readProc(`${pid}/cmdline`)?.replaceAll('\0', ' ').trim() ?? []);
}

export async function settledOperation(agent, { operationId }) {
  const poll = async () => (await agent.call('session.operation', { operationId })).operation;
  return eventually(
    'the operation',
    async () => ((await poll()).status === 'running' ? undefined : poll()),
    60_000,
  );
}
