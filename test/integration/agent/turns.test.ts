// Turns from prompt to end: their phases, the queue, the model, and the history that they leave.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  allEvents,
  allReceived,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  processesOf,
  received,
  script,
  settledOperation,
  shell,
  turn,
  typesOf,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

describe('a turn', () => {
  it('goes through its phases, and emits an event for each step', async () => {
    const agent = await newAgent(stack, { quirks: 'slow' });
    const phase = async () => (await agent.refresh()).phase;
    expect(agent.facts).toMatchObject({
      kind: 'agent',
      lifecycle: 'running',
      phase: 'created',
      runtimeState: 'unknown',
    });
    const tool = shell('make', {
      hold: 'made',
      progress: ['one', 'one two'],
      output: 'one two three',
    });
    const turnId = await agent.prompt(
      script(
        { think: 'Hm.' },
        { say: 'I will ' },
        { say: 'make.' },
        { gate: 'go' },
        tool,
        { usage: 5 },
        { say: 'Made.' },
      ),
    );
    expect(agent.facts).toMatchObject({
      phase: 'runtime_starting',
      activeTurnId: turnId,
      capabilities: { canSend: false, canCancel: true },
    });
    await failsWith(agent.prompt('more'), 'turn_active', turnId);
    open(agent, 'open');
    await nextEvent(agent, 'assistant_delta');
    expect(await phase()).toBe('agent_running');
    open(agent, 'go');
    const action = await asked(agent);
    expect(await phase()).toBe('waiting_runtime');
    await agent.respond(action.actionId, 'allow');
    expect(await agent.wait({ timeoutMs: 20 })).toMatchObject({
      outcome: { kind: 'timeout', phase: 'tool_running' },
      text: 'I will make.',
    });
    open(agent, 'made');
    expect(await ended(agent, turnId, 'completed')).toMatchObject({
      stopReason: 'end_turn',
      text: 'I will make.\n\nMade.',
    });
    expect(await typesOf(agent)).toEqual([
      ...['created', 'running', 'accepted', 'runtime_starting', 'runtime_ready', 'agent_started'],
      ...[
        'assistant_thought',
        'assistant_delta',
        'assistant_delta',
        'tool_requested',
        'action_updated',
        'action_updated',
      ],
      ...[
        'tool_started',
        'tool_result_updated',
        'tool_result_updated',
        'tool_completed',
        'context_changed',
        'assistant_delta',
        'completed',
      ],
    ]);
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { toolName: 'shell', preview: 'one two three', failed: false, cancelled: false },
    ]);
    expect(agent.facts).toMatchObject({
      runtimeReady: true,
      modelContext: { modelId: 'small', inputTokens: 5, contextWindowSize: 1000 },
    });
    expect(agent.facts.activeTurnId).toBeUndefined();
  });

  it('runs once when its prompt is repeated with the same idempotency key', async () => {
    const creation = { text: 'first', idempotencyKey: 'creation', cwd: stack.scratch.user };
    const agent = await newAgent(stack, creation);
    expect(await newAgent(stack, creation)).toMatchObject({ id: agent.id, turnId: agent.turnId });
    await ended(agent, agent.turnId, 'completed');
    const prompt = { text: script({ gate: 'go' }), idempotencyKey: 'prompt' };
    const turnId = await agent.prompt(prompt);
    expect(await agent.call('agent.prompt', prompt)).toMatchObject({ turnId, replayed: true });
    await failsWith(agent.prompt({ ...prompt, text: 'other' }), 'idempotency_conflict');
    open(agent, 'go');
    await ended(agent, turnId);
    expect(await agent.prompt(prompt)).toBe(turnId);
    expect([received(agent, 'session/prompt').length, agent.facts.title]).toEqual([2, 'first']);
  });

  it('is not affected by a cancel of the previous turn', async () => {
    const agent = await newAgent(stack);
    const { turnId: first } = await turn(agent, 'one');
    const second = await agent.prompt(script({ say: 'two' }, { gate: 'go' }));
    await nextEvent(agent, 'assistant_delta', second);
    expect(
      (await settledOperation(agent, await agent.call('agent.cancel', { turnId: first }))).status,
    ).toBe('completed');
    await failsWith(agent.cancel('turn_0'), 'not_found');
    open(agent, 'go');
    await ended(agent, second, 'completed');
    expect(await ended(agent, first, 'completed')).toMatchObject({ text: 'one' });
    expect(received(agent, 'session/cancel')).toEqual([]);
  });

  it('that is cancelled ends as cancelled, whatever the agent reports', async () => {
    const agent = await newAgent(stack, { text: script({ say: 'a' }, { gate: 'never' }) });
    await nextEvent(agent, 'assistant_delta');
    const cancel = await agent.call('agent.cancel', { turnId: agent.turnId });
    expect(await settledOperation(agent, cancel)).toMatchObject({
      type: 'cancel',
      status: 'completed',
    });
    expect((await typesOf(agent)).slice(-2)).toEqual(['cancelling', 'cancelled']);
    await turn(agent, 'next');
    expect(received(agent, 'initialize')).toHaveLength(1);
  });

  it('that is cancelled before the agent is ready never reaches it', async () => {
    const agent = await newAgent(stack, { quirks: 'slow', text: 'one' });
    await agent.cancel(agent.turnId);
    expect(agent.facts.phase).toBe('cancelled');
    open(agent, 'open');
    await turn(agent, 'two');
    expect(received(agent, 'session/prompt')).toMatchObject([
      { params: { prompt: [{ text: 'two' }] } },
    ]);
  });

  it('is cancelled after turnTimeoutMs', async () => {
    const agent = await newAgent(stack, { turnTimeoutMs: 100, text: script({ gate: 'never' }) });
    expect(await ended(agent, agent.turnId, 'cancelled')).toMatchObject({ code: 'turn_timeout' });
  });

  it('ends before its session closes, which removes its processes and stored environment', async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo', env: { KEY: 'hunter2' } });
    const turnId = await agent.prompt(
      script({ report: 'KEY' }, { deaf: true }, shell('x', { spawns: '6004', hold: 'never' })),
    );
    await eventually('the tool', () => processesOf(agent).includes('sleep 6004'));
    expect(existsSync(`${stack.directoryOf(agent)}/env.json`)).toBe(true);
    await agent.close();
    expect(await ended(agent, turnId, 'cancelled')).toMatchObject({
      code: 'session_closed',
      text: 'hunter2',
    });
    expect([(await typesOf(agent)).at(-1), processesOf(agent)]).toEqual(['closed', []]);
    expect(await typesOf(agent)).not.toContain('exited');
    expect(existsSync(`${stack.directoryOf(agent)}/env.json`)).toBe(false);
    await failsWith(agent.prompt('more'), 'invalid_lifecycle', 'closed');
    await agent.call('session.archive', {});
    await agent.delete();
    expect(existsSync(stack.directoryOf(agent))).toBe(false);
  });

  it('can be waited for by a call that is aborted', async () => {
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    let waited;
    void agent.call('agent.wait', { requestId: 'w' }).then((result) => (waited = result));
    while (!waited) await agent.call('session.abort', { requestId: 'w' });
    expect(waited.outcome.kind).toBe('cancelled');
    await agent.delete();
  });
});

describe('a prompt', () => {
  it('of 8 MiB, in parts that are each over a NATS message, arrives whole', async () => {
    const [text, data] = ['é'.repeat(1 << 20), Buffer.alloc(3 << 20, 'image')];
    const input = [
      { type: 'input_file', name: 'a b.txt', mime_type: 'text/plain', text: 'f'.repeat(3 << 20) },
      { type: 'input_image', mime_type: 'image/png', data },
    ];
    const agent = await newAgent(stack, { text, input });
    await ended(agent, agent.turnId, 'completed');
    const [words, file, image] = received(agent, 'session/prompt')[0].params.prompt;
    expect([
      words.text === text,
      file.resource.text === input[0].text,
      image.data === data.toString('base64'),
    ]).toEqual([true, true, true]);
    const [{ itemId, ...accepted }] = await dataIn(agent, agent.turnId, 'accepted');
    expect(accepted).toMatchObject({
      truncated: true,
      attachments: [{ name: 'a b.txt' }, { byteLength: 3 << 20 }],
    });
    expect((await agent.call('agent.toolResult', { itemId, part: 'input' })).byteLength).toBe(
      2 << 20,
    );
    await failsWith(
      agent.prompt({ text: `${text}!`, input }),
      'payload_too_large',
      'limits.prompt',
    );
    await failsWith(agent.prompt('\0'.repeat(6 << 20)), 'payload_too_large', 'as JSON');
    const keyed = { text: 'a'.repeat(70_000), idempotencyKey: 'large' };
    expect(await agent.prompt(keyed)).toBe((await turn(agent, keyed)).turnId);
    await failsWith(agent.prompt({ ...keyed, text: 'b'.repeat(70_000) }), 'idempotency_conflict');
    await ended(agent);
    expect(readdirSync(`${stack.directoryOf(agent)}/prompts`)).toEqual([]);
  });

  it("can name a blob that was sent in pieces, and not another owner's or an unfinished one", async () => {
    const agent = await newAgent(stack);
    const put = (offset, text, final) =>
      stack.request('blob.put', { blobId: 'b', offset, data: btoa(text), final });
    await put(0, 'one ');
    await failsWith(agent.prompt({ text: { blobId: 'b' } }), 'not_found', 'blob');
    expect((await put(9, 'x')).error.message).toContain('has 4 bytes');
    for (let attempt = 0; attempt < 2; attempt++)
      expect((await put(4, 'two', true)).result).toEqual({ byteLength: 7 });
    expect((await put(0, 'other')).error.message).toContain('complete');
    expect((await turn(agent, { text: { blobId: 'b' } })).text).toBe('one two');
    const client = await stack.connect({ owner: 'other' });
    await failsWith(newAgent(stack, { client, text: { blobId: 'b' } }), 'not_found');
    expect((await client.call('session.list', {})).sessions).toEqual([]);
  });

  it('that begins with a slash is not sent as a command', async () => {
    const agent = await newAgent(stack);
    expect((await turn(agent, ' /model large')).text.trim()).not.toMatch(/^\//);
  });

  it('is adapted for an agent that accepts no files or images', async () => {
    const agent = await newAgent(stack, {
      quirks: 'bare',
      client: await stack.connect({ owner: 'bare' }),
    });
    const image = {
      input: [{ type: 'input_image', mime_type: 'image/png', data: Buffer.from('x') }],
    };
    expect((await turn(agent, image, 'failed')).code).toBe('unsupported');
    await failsWith(agent.prompt(image), 'unsupported');
    expect(
      (await turn(agent, { input: [{ type: 'input_file', name: 'n', text: 'content' }] })).text,
    ).toContain('content');
    expect(agent.facts.capabilities).toMatchObject({
      imageAttachments: false,
      modelChange: false,
      planMode: false,
      contextCompression: false,
    });
    await failsWith(
      agent.call('agent.setModel', { modelId: 'large', expectedRevision: 0 }),
      'unsupported',
    );
    await failsWith(agent.call('agent.compress', { expectedCompactionRevision: 0 }), 'unsupported');
    for (const change of [{ approvalMode: 'auto' }, { approvalMode: 'default', planMode: true }])
      await failsWith(
        agent.call('agent.setApproval', { ...change, expectedRevision: 0 }),
        'unsupported',
      );
  });

  it.each([
    [{ agentId: 'nobody' }, 'not_found', 'The available agents are scripted'],
    [{ cwd: '/missing' }, 'startup_failed', '/missing'],
    [{ approvalMode: 'auto' }, 'invalid_request', 'at creation'],
    [{ permissionRules: { allow: ['Bash(git'] } }, 'invalid_request', 'permissionRules.allow.0'],
    [
      { input: [{ type: 'input_image', mime_type: 'image/png', data: '!' }] },
      'invalid_request',
      'input.0.data',
    ],
  ])('with %j is rejected', (params, code, cause) =>
    failsWith(newAgent(stack, params), code, cause),
  );

  it('cannot be sent to a terminal, nor a write to an agent', async () => {
    const [agent, terminal] = [await newAgent(stack), await stack.sh('cat')];
    await failsWith(terminal.call('agent.prompt', { text: 'x' }), 'unsupported', 'a terminal');
    await failsWith(agent.call('terminal.write', { text: 'x' }), 'unsupported', 'an agent');
    await failsWith(agent.prompt(''), 'invalid_request', 'give text');
    expect(agent.facts.nextActions.filter((method) => method.startsWith('terminal.'))).toEqual([]);
  });
});

describe('the queue', () => {
  const queue = (agent, action, more) => agent.call('agent.queue', { action, ...more });

  it('runs follow-ups in order, as they were last edited', async () => {
    const agent = await newAgent(stack, { text: script({ gate: 'go' }) });
    const ids = [];
    for (const text of ['a', 'b', 'c'])
      ids.push((await queue(agent, 'submit', { text })).messageId);
    await queue(agent, 'edit', { messageId: ids[0], expectedRevision: 1, text: 'A' });
    await failsWith(
      queue(agent, 'withdraw', { messageId: ids[0], expectedRevision: 1 }),
      'revision_conflict',
    );
    expect((await queue(agent, 'withdraw', { messageId: ids[1] })).messages).toMatchObject([
      { text: 'A', revision: 2 },
      { text: 'c', state: 'queued' },
    ]);
    open(agent, 'go');
    await eventually(
      'the queue to empty',
      async () => (await queue(agent, 'list')).messages.length === 0,
    );
    expect((await turn(agent, script({ recall: true }))).text).toBe('A;c;');
    expect((await dataIn(agent, undefined, 'accepted')).map(({ messageId }) => messageId)).toEqual([
      undefined,
      ids[0],
      ids[2],
      undefined,
    ]);
  });

  it.each(['failed', 'cancelled'])(
    'pauses when a turn has %s, until it is resumed',
    async (phase) => {
      const agent = await newAgent(stack, { text: script({ gate: 'go' }, { fail: 'no' }) });
      await queue(agent, 'submit', { text: script({ gate: 'never' }) });
      await (phase === 'failed' ? open(agent, 'go') : agent.cancel(agent.turnId));
      await ended(agent, agent.turnId, phase);
      const first = agent.turnId;
      await turn(agent, 'between');
      await turn(agent, script({ fail: 'again' }), 'failed');
      expect(await queue(agent, 'list')).toMatchObject({
        paused: true,
        pausedBy: { reason: phase, turnId: first },
        messages: [{ state: 'queued' }],
        session: { queuedFollowUps: 1 },
      });
      const { paused, pausedBy, messages, session } = await queue(agent, 'resume');
      expect([pausedBy, session.queuedFollowUps]).toEqual([undefined, undefined]);
      expect([paused, messages]).toMatchObject([
        false,
        [{ state: 'running', turnId: session.activeTurnId }],
      ]);
      await failsWith(queue(agent, 'withdraw', { messageId: messages[0].id }), 'already_settled');
      await agent.delete();
    },
  );

  it('drops its follow-ups at a close, and quotes them in the transcript', async () => {
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    await queue(agent, 'submit', { text: 'x'.repeat(2000) });
    await queue(agent, 'submit', { input: [{ type: 'input_file', name: 'a.txt', text: 'a' }] });
    await agent.close();
    expect(await queue(agent, 'list')).toMatchObject({ paused: false, messages: [] });
    expect((await dataIn(agent, undefined, 'notice')).map(({ text }) => text)).toEqual([
      expect.stringMatching(/dropped, because the session was closed: x{1024}…$/),
      expect.stringMatching(/closed: \[a\.txt\]$/),
    ]);
  });

  it('reports whether a fenced key took effect, and rejects its late use', async () => {
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    const submit = (idempotencyKey) => queue(agent, 'submit', { text: 'x', idempotencyKey });
    const fence = async (key) => (await agent.call('agent.fence', { key })).applied;
    await submit('early');
    for (let repeat = 0; repeat < 2; repeat++)
      expect([await fence('early'), await fence('late')]).toEqual([true, false]);
    await failsWith(submit('late'), 'idempotency_conflict');
    expect(await submit('early')).toMatchObject({ replayed: true, messages: { length: 1 } });
    await agent.delete();
  });

  it('holds at most 32 follow-ups', async () => {
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    const results = await Promise.allSettled(
      Array.from({ length: 40 }, () => queue(agent, 'submit', { text: 'x' })),
    );
    expect(results.filter(({ reason }) => reason?.code === 'capacity_exceeded')).toHaveLength(8);
    await agent.delete();
  });
});

describe('the model and the context', () => {
  it('are discovered by starting the agent, and a new model applies from the next turn', async () => {
    const client = await stack.connect({ owner: 'models' });
    const catalog = async () => (await client.call('agent.catalog', {})).agents;
    expect(await catalog()).toMatchObject([{ agentId: 'scripted', installed: true, models: [] }]);
    const agent = await newAgent(stack, { client });
    const { models, modelSelection } = await agent.call('agent.models', {});
    expect([models, modelSelection]).toEqual([
      [
        { modelId: 'small', label: 'SMALL' },
        { modelId: 'large', label: 'LARGE' },
      ],
      { modelId: 'small', effort: 'low', revision: 0 },
    ]);
    expect(await catalog()).toMatchObject([
      { models, modes: ['default', 'auto-edit', 'auto', 'yolo'], planMode: true },
    ]);
    const turnId = await agent.prompt(script({ gate: 'go' }, { report: 'model' }));
    await nextEvent(agent, 'agent_started');
    await failsWith(
      agent.call('agent.setModel', { modelId: 'huge', expectedRevision: 0 }),
      'not_found',
      'small, large',
    );
    await failsWith(
      agent.call('agent.setModel', { modelId: 'large', expectedRevision: 1 }),
      'revision_conflict',
    );
    await agent.call('agent.setModel', { modelId: 'LARGE', expectedRevision: 0 });
    open(agent, 'go');
    expect([
      (await ended(agent, turnId)).text,
      (await turn(agent, script({ report: 'model' }))).text,
    ]).toEqual(['small', 'large']);
  });

  it('fail a turn whose model the agent lacks', async () => {
    const agent = await newAgent(stack, { modelId: 'huge' });
    expect((await turn(agent, 'x', 'failed')).message).toContain('no model "huge"');
    await agent.call('agent.setModel', { modelId: 'small', expectedRevision: 0 });
    await turn(agent, 'y');
  });

  it('are compressed only between turns, without output, and before a prompt that arrives meanwhile', async () => {
    const agent = await newAgent(stack, { text: script({ say: 'a' }, { gate: 'go' }) });
    const compress = (expectedCompactionRevision) =>
      agent.call('agent.compress', { expectedCompactionRevision });
    await failsWith(compress(0), 'turn_active');
    open(agent, 'go');
    await ended(agent, agent.turnId);
    await failsWith(compress(1), 'revision_conflict');
    const operation = await compress(0);
    await failsWith(compress(0), 'turn_active');
    const turnId = await agent.prompt('b');
    expect(agent.facts.phase).toBe('admitted');
    open(agent, 'compact');
    expect(await settledOperation(agent, operation)).toMatchObject({
      status: 'completed',
      compactionRevision: 1,
    });
    await ended(agent, turnId, 'completed');
    expect((await dataIn(agent, undefined, 'assistant_delta')).map(({ text }) => text)).toEqual([
      'a',
      'b',
    ]);
  });
});

describe('the history', () => {
  // Just over the 20,000 events that one page reads.
  const CHUNKS = 20_500;

  it('is paged back by the transcript and forward by the export, with nothing missing or doubled', async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    await turn(
      agent,
      script({ think: 'a' }, { think: 'b' }, { count: CHUNKS }, shell('ls'), { long: 400_000 }),
    );
    await turn(agent, script({ fail: 'no luck' }), 'failed');
    const all = await allEvents(agent);
    const said = (events) =>
      events.flatMap(({ type, data }) => (type === 'assistant_delta' ? data.text : [])).join('');
    expect(said(all)).toBe(
      Array.from({ length: CHUNKS }, (_, index) => `${index + 1} `).join('') + '😀'.repeat(400_000),
    );
    expect(all.every(({ data }) => data.text?.isWellFormed() ?? true)).toBe(true);

    const events = [];
    for (let page; !page || page.olderCursor; events.unshift(...page.events)) {
      page = await agent.call('agent.transcript', { before: page?.olderCursor, limit: 20 });
      expect(page.lastEventId).toBe(all.length);
    }
    const others = (some) => some.filter(({ type }) => !type.startsWith('assistant_'));
    expect([said(events) === said(all), others(events), events.length < 50]).toEqual([
      true,
      others(all).slice(2),
      true,
    ]);
    expect(events.filter(({ type }) => type === 'assistant_thought')).toMatchObject([
      { data: { text: 'ab' } },
    ]);

    const items = [];
    for (let page; !page || page.nextPage; items.push(...page.items))
      page = await agent.call('agent.export', { page: page?.nextPage });
    expect(
      items.flatMap(({ role, text }) => (role === 'assistant' ? text : [])).join('') === said(all),
    ).toBe(true);
    expect(items.filter(({ role }) => role !== 'assistant')).toMatchObject([
      { role: 'user' },
      { type: 'thought', text: 'ab' },
      { type: 'tool_call', input: '{"command":"ls"}', text: 'done', status: 'completed' },
      { status: 'completed' },
      { role: 'user' },
      { status: 'failed', text: expect.stringContaining('no luck') },
    ]);
  });

  it("returns a tool's whole output in ranges", async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    const { turnId } = await turn(agent, script(shell('cat big', { output: 600_000 })));
    const [{ itemId, preview }] = await dataIn(agent, turnId, 'tool_completed');
    expect(preview).toMatch(/^é{1,2048}$/);
    expect(await agent.call('agent.toolDetails', { itemId })).toMatchObject({
      input: '{"command":"cat big"}',
      truncated: true,
      outputBytes: 1_200_000,
    });
    const pieces = [];
    for (let offset = 0; offset < 1_200_000; offset += pieces.at(-1).length)
      pieces.push((await agent.call('agent.toolResult', { itemId, offset })).data);
    expect(Buffer.concat(pieces).toString() === 'é'.repeat(600_000)).toBe(true);
    for (const unknown of ['item_99', '../env.json'])
      await failsWith(agent.call('agent.toolResult', { itemId: unknown }), 'not_found');
  });
});

it("sends only messages that are valid by ACP's schema, and rejects requests for capabilities it did not offer", async () => {
  const agent = await newAgent(stack, { modelId: 'large' });
  const input = [
    { type: 'input_file', name: 'é #.txt', text: 'x' },
    { type: 'input_image', mime_type: 'image/png', data: Buffer.from('x') },
  ];
  expect(
    (await turn(agent, { text: script({ request: 'fs/write_text_file' }), input })).text,
  ).toContain('-32601');
  const turnId = await agent.prompt(script(shell('a'), shell('b')));
  await agent.respond((await asked(agent)).actionId, 'allow');
  await asked(agent);
  await agent.cancel(turnId);
  await ended(agent, turnId);
  const { $defs } = JSON.parse(
    readFileSync(
      createRequire(import.meta.url).resolve('@agentclientprotocol/sdk/schema/v1/schema.json'),
    ),
  );
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const checked = allReceived(agent).flatMap(({ method, params, result }) => {
    const isParams = (name) => $defs[name]['x-method'] === method && !name.endsWith('Response');
    const name = method ? Object.keys($defs).find(isParams) : result && 'RequestPermissionResponse';
    if (name)
      expect(
        ajv.validate({ $defs, $ref: `#/$defs/${name}` }, params ?? result),
        ajv.errorsText(),
      ).toBe(true);
    return name ?? [];
  });
  expect(new Set(checked).size).toBe(6);
});
