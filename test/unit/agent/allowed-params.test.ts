// The gate denies by default: an agent gets only what the method table's `agentParams` lists.
import { describe, expect, it } from 'vitest';
import { allowedParams } from '../../../src/agent/tasks/allowed-params.js';
import { METHODS } from '../../../src/protocol/methods.js';

const rows = Object.entries(METHODS);
const allowedRows = rows.filter(([, { agentParams }]) => agentParams);

/** The gate drops or replaces these, so an agent's values never reach a handler. */
const REPLACED = ['idempotencyKey', 'requestId', 'labels', 'caller'];

function outcomeOf(method, params) {
  try {
    allowedParams('agent_1', method, params);
    return 'allowed';
  } catch (error) {
    return error.code;
  }
}

describe("an agent's call", () => {
  it.each(rows.filter(([, { agentParams }]) => !agentParams).map(([method]) => method))(
    'to %s, which has no agentParams, is denied',
    (method) => {
      // The SDK calls `blob.put` by itself for a long prompt, so its error says that.
      expect(outcomeOf(method, {})).toBe(method === 'blob.put' ? 'payload_too_large' : 'forbidden');
    },
  );

  it.each(allowedRows.map(([method]) => method))(
    'to %s may pass only the listed params',
    (method) => {
      const { agentParams, params } = METHODS[method];
      const implicit = method === 'terminal.start' ? 'inherit' : 'sessionId';
      const names = new Set([...Object.keys(params.shape), 'inherit', 'sessionId', 'unknown']);
      for (const name of names) {
        const passes = name === implicit || agentParams.includes(name) || REPLACED.includes(name);
        expect(outcomeOf(method, { [name]: 'x' }), name).toBe(passes ? 'allowed' : 'forbidden');
      }
    },
  );

  it.each(['no.such', 'constructor', '__proto__', ''])(
    'to the unknown method %j is denied',
    (method) => expect(outcomeOf(method, {})).toBe('forbidden'),
  );

  it("is made in the agent's name, with an idempotency key that no other agent can produce", () => {
    const params = {
      idempotencyKey: 'k',
      requestId: 'r',
      labels: { a: 'b' },
      caller: { kind: 'human', id: 'me' },
    };
    const [first, repeat, other] = ['agent_1', 'agent_1', 'agent_2'].map((id) =>
      allowedParams(id, 'terminal.start', params),
    );
    expect(first).toEqual({
      idempotencyKey: repeat.idempotencyKey,
      caller: { kind: 'agent', id: 'agent_1' },
    });
    expect(other.idempotencyKey).not.toBe(first.idempotencyKey);
  });
});
