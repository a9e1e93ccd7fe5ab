// Test helpers for terminal sessions.
import { expect } from 'vitest';

export const EXIT = { kind: 'exit' };

export const PROMPT = { kind: 'prompt' };
export const INPUT = { kind: 'input' };

export const match = (pattern) => ({ kind: 'match', pattern });
export const onScreen = (pattern) => ({ kind: 'screen', pattern });
export const regex = (pattern) => ({ kind: 'match', pattern, regex: true });

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Returns all of the session's output, once the session has ended. */
export async function outputOf(session, options) {
  const chunks = await collect(session.output(options));
  expect(chunks.filter(({ gap }) => gap)).toEqual([]);
  return Buffer.concat(chunks.map(({ data }) => data));
}

/** Returns the text so far, reading every page. */
export async function textOf(session, params = {}) {
  let text = '';
  for (let cursor = 0; ;) {
    const page = await session.read({ ...params, cursor });
    text += page.text;
    if (page.range.end === cursor) return text + page.partial;
    cursor = page.range.end;
  }
}

/** How many `input` and `needs_input` events there are depends on timing. */
export function isUntimed({ type }) {
  return type !== 'input' && type !== 'needs_input';
}

async function allEventsOf(session) {
  return (await session.call('session.events', { limit: 1000 })).events;
}

export async function eventsOf(session) {
  return (await allEventsOf(session)).filter(isUntimed);
}

export async function eventTypesOf(session) {
  return (await eventsOf(session)).map(({ type }) => type);
}

/** Waits for a pattern, and fails the test if it does not come. */
export async function seen(session, pattern, from = 0) {
  const outcome = await session.wait(
    pattern instanceof RegExp ? regex(pattern.source) : match(pattern),
    { from },
  );
  if (outcome.kind !== 'condition_met') {
    throw new Error(
      `${outcome.kind} before ${pattern}, after: ${(await textOf(session)).slice(-2000)}`,
    );
  }
  return outcome;
}

/** Waits until `attach`, running in this session, has taken its hint off the screen. */
export function hintGone(window) {
  return expect.poll(async () => (await window.screen()).text).not.toContain('Ctrl-\\ detaches');
}

export function failsWith(promise, code, message = '') {
  return expect(promise).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
}

export function numbers(count, end = '\n') {
  return Array.from({ length: count }, (_, index) => `${index + 1}${end}`).join('');
}

/** `toEqual` takes minutes to describe a difference in megabytes. */
export function expectSameBytes(actual, expected) {
  [actual, expected] = [Buffer.from(actual), Buffer.from(expected)];
  const at = actual.equals(expected)
    ? 0
    : actual.findIndex((byte, index) => byte !== expected[index]);
  const around = (bytes) => ({
    length: bytes.length,
    near: bytes.toString('latin1', Math.max(0, at - 40), at + 40),
  });
  expect(around(actual)).toEqual(around(expected));
}

/** Waits for a condition, and fails the test if it is not met. */
export async function reached(session, condition) {
  const outcome = await session.wait(condition);
  if (outcome.kind !== 'condition_met') {
    const tail = (await textOf(session)).slice(-2000);
    throw new Error(`${outcome.kind} before ${JSON.stringify(condition)}, after: ${tail}`);
  }
  return outcome;
}

/** Waits for a new session to end, and leaves its result in the inbox. Returns the session. */
export async function endsUnseen(starting) {
  const session = await starting;
  await session.wait(EXIT, { peek: true });
  return session;
}

/** Waits for the session's `count`th event of a type, and returns its data. */
export async function eventOf(session, type, count = 1) {
  for await (const event of session.events({ signal: AbortSignal.timeout(30_000) })) {
    if (event.type === type && --count === 0) return event.data;
  }
  throw new Error(`The session closed with no ${type} event.`);
}

export async function dataOf(session, type) {
  return (await allEventsOf(session))
    .filter((event) => event.type === type)
    .map(({ data }) => data);
}
