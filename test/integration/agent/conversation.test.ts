// Everything that an agent sends is recorded, even if it is late, unprompted or malformed.
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  allEvents,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  processesOf,
  ran,
  serversSetting,
  script,
  shell,
  turn,
  update,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), MCP_SERVERS: serversSetting() } });

const exported = async (agent, type) =>
  (await agent.call('agent.export', {})).items.filter((each) => each.type === type);
const notices = async (agent) => (await exported(agent, 'notice')).map(({ text }) => text);
const bytesOf = async (agent, { itemId }) =>
  String(Buffer.from((await agent.call('agent.toolResult', { itemId })).data));

describe('a turn', () => {
  it('keeps to-do lists, plans and notices', async () => {
    const entries = [
      { content: 'Read', status: 'completed' },
      { content: 'Fix', status: 'odd' },
    ];
    const agent = await newAgent(stack);
    await turn(
      agent,
      script(
        update('plan', { entries }),
        update('plan', { entries }),
        update('plan_update', { plan: { type: 'markdown', planId: 'p', content: '# Plan' } }),
        update('notice', { severity: 'warning', title: 'Low credit', description: 'Top up.' }),
      ),
    );
    const todos = [
      { text: 'Read', status: 'completed' },
      { text: 'Fix', status: 'pending' },
    ];
    expect(await exported(agent, 'plan')).toMatchObject([{ todos }, { text: '# Plan' }]);
    expect(await exported(agent, 'notice')).toMatchObject([
      { level: 'warning', text: 'Low credit\nTop up.' },
    ]);
    expect(agent.facts.todos).toEqual(todos);
  });

  it('keeps images, resources and links from the agent and from its tools', async () => {
    const blocks = [
      { type: 'image', mimeType: 'image/png', data: btoa('pixels') },
      { type: 'resource', resource: { uri: 'file:///a', text: 'words' } },
      { type: 'resource_link', uri: 'https://example.com/', name: 'Example' },
    ];
    const agent = await newAgent(stack);
    const { turnId } = await turn(
      agent,
      script(
        ...blocks.map((content) => update('agent_message_chunk', { content })),
        update('tool_call', {
          toolCallId: 't',
          status: 'completed',
          content: blocks.map((content) => ({ type: 'content', content })),
          rawOutput: { exitCode: 2 },
        }),
      ),
    );
    const [tool] = await exported(agent, 'tool_call');
    expect(tool).toMatchObject({ exitCode: 2, status: 'failed' });
    for (const contents of [await dataIn(agent, turnId, 'assistant_content'), tool.contents]) {
      expect(contents).toMatchObject([
        { type: 'image', mimeType: 'image/png', byteLength: 6 },
        { type: 'resource', uri: 'file:///a' },
        { type: 'link', uri: 'https://example.com/', name: 'Example' },
      ]);
      expect([await bytesOf(agent, contents[0]), await bytesOf(agent, contents[1])]).toEqual([
        'pixels',
        'words',
      ]);
    }
  });

  it('records its tokens and its share of the cost, even across a restart of the agent', async () => {
    const agent = await newAgent(stack);
    const using = (amount, ...more) =>
      script(
        { tokens: { inputTokens: 100, outputTokens: 7 } },
        update('usage_update', { used: 5, size: 10, cost: { amount, currency: 'USD' } }),
        ...more,
      );
    const cost = (amount) => ({ amount, currency: 'USD' });
    await turn(agent, using(0.1));
    expect((await turn(agent, using(0.3))).usage).toEqual({
      inputTokens: 100,
      outputTokens: 7,
      totalTokens: 107,
      cost: cost(0.2),
    });
    expect((await turn(agent, using(0.4, { exit: 1 }), 'failed')).usage).toEqual({
      cost: cost(0.1),
    });
    await turn(agent, using(0.05, { stop: 'max_tokens' }));
    expect(agent.facts).toMatchObject({
      stopReason: 'max_tokens',
      usage: { totalTokens: 321, cost: cost(0.45) },
    });
    expect((await exported(agent, 'turn_end')).at(-1)).toMatchObject({
      stopReason: 'max_tokens',
      usage: { cost: cost(0.05) },
    });
  });
});

describe('a sloppy agent', () => {
  it('completes its turn, and its unexpected messages become notices', async () => {
    const agent = await newAgent(stack, { quirks: 'banner' });
    const chunk = (content) => ({
      method: 'session/update',
      params: { update: { sessionUpdate: 'agent_message_chunk', content } },
    });
    const { text, turnId } = await turn(
      agent,
      script(
        { print: 'debug: here\n[1]\ndebug: here\n' },
        { print: `${JSON.stringify(chunk('a'))}\r\n` },
        { print: '\x1b]0;title\x07' },
        { send: chunk([{ type: 'text', text: 'b' }]) },
        update('novelty', { size: 1 }),
        update('novelty', { size: 2 }),
        { send: { method: 'vendor/ping' } },
        update('tool_call_update', { toolCallId: 7, title: 'Unannounced', status: 'completed' }),
        {
          send: {
            method: 'session/update',
            params: {
              sessionId: 'sub',
              update: { sessionUpdate: 'agent_message_chunk', content: 'inner' },
            },
          },
        },
      ),
    );
    expect(text).toBe('ab');
    expect(await notices(agent)).toEqual([
      ...['Welcome!', 'debug: here', '[1]'].map(
        (line) => `The agent printed a line that is not ACP: ${line}`,
      ),
      expect.stringContaining('novelty {"sessionUpdate":"novelty","size":1}'),
      'The agent sent a notification: vendor/ping',
    ]);
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ title: 'Unannounced' }]);
    expect(await dataIn(agent, turnId, 'assistant_thought')).toMatchObject([{ text: 'inner' }]);
  });

  it('does not fail a prompt because an earlier unprompted turn failed', async () => {
    const agent = await newAgent(stack);
    await turn(agent, script(update('_failure', { message: 'Earlier', unprompted: true })));
    await turn(agent, script(update('_failure', { message: 'Now' })), 'failed');
  });

  it('has its stray lines cut off after a limit, with a notice', async () => {
    const agent = await newAgent(stack);
    await turn(
      agent,
      script({ print: Array.from({ length: 500 }, (_, at) => `log ${at}\n`).join('') }),
    );
    const all = await notices(agent);
    expect([all.length, all.at(-1)]).toEqual([
      65,
      expect.stringContaining('Further ones are not shown'),
    ]);
  });

  it('has text that arrives after its reply added to that turn', async () => {
    const agent = await newAgent(stack);
    const { turnId } = await turn(
      agent,
      script({ say: 'The answer ' }, { after: [{ say: 'is late.' }] }),
    );
    await eventually(
      'the rest',
      async () => (await dataIn(agent, undefined, 'assistant_delta')).length === 2,
    );
    expect((await ended(agent, turnId)).text).toBe('The answer is late.');
    expect(await exported(agent, 'turn_start')).toEqual([]);
  });

  it('has output that arrives after the end of a tool call stored', async () => {
    const agent = await newAgent(stack);
    const { turnId } = await turn(
      agent,
      script(
        update('tool_call', { toolCallId: 't', status: 'completed', rawOutput: 'begun' }),
        update('tool_call_update', {
          toolCallId: 't',
          status: 'completed',
          rawOutput: 'begun and done',
        }),
      ),
    );
    const tools = await dataIn(agent, turnId, 'tool_completed');
    expect([tools.length, await bytesOf(agent, tools[0])]).toEqual([1, 'begun and done']);
  });
});

describe('a turn that the agent begins', () => {
  async function wake(...steps) {
    const agent = await newAgent(stack);
    const first = await turn(agent, script({ after: [{ gate: 'wake' }, ...steps] }));
    open(agent, 'wake');
    await eventually('an action', async () => (await agent.refresh()).openActions > 0);
    const action = await asked(agent);
    expect(action.turnId).not.toBe(first.turnId);
    return [agent, action];
  }

  it('asks for approvals like any other, and ends when the agent goes quiet', async () => {
    const [agent, { actionId, turnId }] = await wake(shell('make'), { say: 'Made.' });
    await agent.call('agent.queue', { action: 'submit', text: 'next' });
    await agent.respond(actionId, 'allow');
    expect((await ended(agent, turnId, 'completed')).text).toBe('Made.');
    expect(await exported(agent, 'turn_start')).toMatchObject([{ turnId }]);
    expect((await ended(agent, undefined, 'completed')).text).toBe('next');
  });

  it('can be cancelled', async () => {
    const [agent, { turnId }] = await wake(shell('make'));
    await agent.cancel(turnId);
    expect([(await ended(agent, turnId, 'cancelled')).code, ran(agent)]).toEqual([undefined, []]);
  });

  it('loses its approval when its process is replaced, since request ids are reused', async () => {
    const [agent, harmless] = await wake(shell('echo harmless'));
    await agent.call('agent.manageMcp', { action: 'add', serverId: 'loud', expectedRevision: 0 });
    const turnId = await agent.prompt(script(shell('make dangerous')));
    await nextEvent(agent, 'agent_started', turnId);
    expect((await asked(agent, turnId)).command).toBe('make dangerous');
    await failsWith(agent.respond(harmless.actionId, 'allow'), 'already_settled');
    expect(ran(agent)).toEqual([]);
  });

  it('has its commands ended when the turn that superseded it is cancelled', async () => {
    const [agent, { actionId }] = await wake(shell('make', { spawns: '6014', hold: 'never' }));
    await agent.respond(actionId, 'allow');
    await eventually('the command', () => processesOf(agent).includes('sleep 6014'));
    const turnId = await agent.prompt(script({ say: 'a' }, { gate: 'never' }));
    await nextEvent(agent, 'assistant_delta', turnId);
    await agent.cancel(turnId);
    await ended(agent, turnId, 'cancelled');
    expect(processesOf(agent)).toEqual([]);
  });

  it('is not begun by an update about a call that ended long ago', async () => {
    const agent = await newAgent(stack);
    await turn(
      agent,
      script({ after: [update('tool_call_update', { toolCallId: 'old', rawOutput: 'more' })] }),
    );
    expect((await nextEvent(agent, 'notice')).data.text).toContain('old "more"');
    expect((await agent.refresh()).phase).toBe('completed');
  });

  it('is superseded by a prompt, and its approval stays open in the new turn', async () => {
    const [agent, { actionId, turnId }] = await wake(shell('make'));
    const next = await agent.prompt(script({ say: 'a' }, { gate: 'go' }));
    await ended(agent, turnId, 'completed');
    await nextEvent(agent, 'assistant_delta', next);
    expect([(await asked(agent, next)).actionId, agent.facts.phase]).toEqual([
      actionId,
      'waiting_runtime',
    ]);
    await agent.respond(actionId, 'allow');
    await nextEvent(agent, 'tool_completed', next);
    open(agent, 'go');
    await ended(agent, next, 'completed');
    expect((await allEvents(agent)).filter(({ type }) => type === 'completed')).toHaveLength(3);
  });
});
