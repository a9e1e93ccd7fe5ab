// The method table decides what replicas serve. These tests hold the replica code to the table.
import { expect, it } from 'vitest';
import { ALL_SESSION_METHODS, METHODS } from '../../../src/protocol/methods.js';
import { factsFromRecord } from '../../../src/supervisor/cluster/replica-facts.js';
import { REPLICA_HANDLERS } from '../../../src/supervisor/cluster/replica-handlers.js';

const methodsWith = (...values) =>
  Object.keys(METHODS).filter((method) => values.includes(METHODS[method].fromReplicas));

it('exactly the methods with the trait fromReplicas have a replica handler', () => {
  expect(Object.keys(REPLICA_HANDLERS).sort()).toEqual(
    methodsWith('unreachable', 'forgotten').sort(),
  );
});

it("a replica's nextActions follow the trait, and ignore methods of newer versions", () => {
  const nextActions = [...ALL_SESSION_METHODS, 'terminal.future'];
  const record = { kind: 'terminal', lifecycle: 'lost', nextActions };
  expect(factsFromRecord(record, false).nextActions).toEqual(methodsWith('unreachable'));
  expect(factsFromRecord(record, true).nextActions).toEqual(
    methodsWith('unreachable', 'forgotten'),
  );
});
