// Fuzzes an agent whose messages are each well formed, but arrive in any order and with any ids.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { agentsSetting, allEvents, newAgent, script } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { FEW } from '../../support/fuzz-inputs.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const among = fc.constantFrom;
const some = (required, optional) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });

const id = among(0, 1, 2, 3, 4, '4', '__proto__');
const toolCall = some(
  { toolCallId: among('a', 'b', '__proto__') },
  {
    kind: among('execute', 'read', 'switch_mode'),
    status: among('pending', 'in_progress', 'completed', 'failed'),
    rawInput: among({}, { command: 'ls' }),
  },
);

const update = fc.oneof(
  fc
    .tuple(among('tool_call', 'tool_call_update'), toolCall)
    .map(([sessionUpdate, call]) => ({ sessionUpdate, ...call })),
  among(
    { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'a' } },
    { sessionUpdate: 'usage_update', used: 5, size: 1 },
    { sessionUpdate: 'current_mode_update', currentModeId: 'reckless' },
    { sessionUpdate: 'config_option_update', configOptions: [] },
    { sessionUpdate: 'available_commands_update', availableCommands: [] },
  ),
);

const options = fc.subarray(
  ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind })),
);

const call = fc.oneof(
  {
    weight: 2,
    arbitrary: fc.record({ method: among('session/update'), params: fc.record({ update }) }),
  },
  fc.record({
    id,
    method: among('session/request_permission'),
    params: fc.record({ toolCall, options }),
  }),
  fc.record({ method: among('$/cancel_request'), params: fc.record({ requestId: id }) }),
);

const reply = fc.oneof(
  fc.record({ id, result: among(null, {}, { stopReason: 'cancelled' }) }),
  fc.record({ id, error: fc.record({ code: among(-32_000, -32_002, 1) }) }),
);

/** Replies are rare, because one may end the turn. */
const frames = fc.array(fc.oneof({ weight: 8, arbitrary: call }, reply), {
  maxLength: 30,
  size: 'max',
});

/** No approval is answered: the scripted agent ends its turn without waiting for them. */
async function outcomeOf(agent, prompt) {
  const turnId = await agent.prompt(prompt);
  for (;;) {
    const { outcome } = await agent.wait({ turnId, timeoutMs: 60_000 });
    if (outcome.kind !== 'action') return outcome;
  }
}

it('ends its turn with every tool and approval ended once, and the next turn runs', () =>
  fc.assert(
    fc.asyncProperty(frames, among('default', 'yolo'), async (sent, approvalMode) => {
      const agent = await newAgent(stack, { approvalMode });
      expect(await outcomeOf(agent, script(...sent.map((send) => ({ send }))))).toMatchObject({
        kind: 'settled',
      });
      expect(await outcomeOf(agent, 'next')).toMatchObject({ phase: 'completed' });
      const events = await allEvents(agent);
      const idsOf = (matches) =>
        events
          .filter(matches)
          .map(({ data }) => data.actionId ?? data.itemId)
          .sort();
      expect(idsOf(({ type }) => type === 'tool_completed')).toEqual(
        idsOf(({ type }) => type === 'tool_requested'),
      );
      expect(
        idsOf(({ type, data }) => type === 'action_updated' && data.state !== 'requested'),
      ).toEqual(idsOf(({ data }) => data?.state === 'requested'));
      expect(events.filter(({ data }) => data.code === 'protocol_error')).toEqual([]);
      await agent.delete();
    }),
    FEW,
  ));
