// Invalid calls are rejected with an error that names the cause, and affect no session.
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { unpack } from '../../../src/protocol/msgpack.js';
import { isSessionMethod, METHODS } from '../../../src/protocol/methods.js';
import { sharedStack } from '../../support/fixtures.js';
import { kill } from '../../support/processes.js';
import { eventTypesOf, EXIT, failsWith, INPUT, outputOf } from '../../support/sessions.js';
import { VALID_PARAMS } from '../../support/valid-params.js';

const stack = sharedStack({ settings: { SUPERVISOR_KEEPER_SESSIONS: 1 } });

const SESSION_METHODS = Object.keys(METHODS).filter(isSessionMethod);

const addMonitor = (condition) => ({ action: 'add', definition: { condition } });

describe('an invalid call', () => {
  let bystander;
  beforeAll(async () => void (bystander = await stack.sh('cat', { pty: false })));
  afterAll(async () => {
    await bystander.write('undisturbed');
    await bystander.write({ eof: true });
    expect(String(await outputOf(bystander))).toBe('undisturbed');
    expect(await eventTypesOf(bystander)).toEqual(['created', 'running', 'exited']);
  });

  async function expectRejection(method, params, code, cause) {
    const onSession = isSessionMethod(method);
    for (const target of onSession ? ['any', bystander.id] : ['any']) {
      const body =
        onSession && typeof params === 'object' ? { sessionId: bystander.id, ...params } : params;
      const { error } = await stack.request(method, body, { target });
      expect(error).toMatchObject({
        code,
        retryable: false,
        message: expect.stringContaining(cause),
      });
    }
  }

  it.each([
    ['terminal.write', '{"text":', 'not valid JSON'],
    ['terminal.write', '[1]', 'one object'],
    ['terminal.write', 'null', 'one object'],
    ['terminal.write', `${'['.repeat(200_000)}${']'.repeat(200_000)}`, 'one object'],
    ['terminal.explode', {}, '"terminal.explode" is not a method'],
    ['constructor', {}, 'is not a method'],
    ['terminal.write', { txet: 'x' }, '"txet" is not a known param'],
    ['terminal.write', { text: 'x', owner: 'other' }, '"owner" is not a known param'],
    ['terminal.write', { text: 5 }, '"text": expected string'],
    ['terminal.write', {}, 'exactly one of'],
    ['terminal.write', { text: 'x', keys: ['a'] }, 'exactly one of'],
    ['terminal.write', { data: 'not base64!' }, '"data"'],
    ['terminal.write', { keys: ['a', 'hyper+x'] }, '"hyper+x" is not a key'],
    ['terminal.write', { controls: ['1'] }, 'Ctrl-"1"'],
    ['terminal.write', { text: 'x', idempotencyKey: 'k'.repeat(129) }, '"idempotencyKey"'],
    ['terminal.write', { text: 'x', until: { kind: 'soon' } }, '"until'],
    ['terminal.wait', {}, '"until'],
    ['terminal.wait', { until: [] }, '"until"'],
    ['terminal.wait', { until: EXIT, timeoutMs: 25 * 3_600_000 }, 'limits.wait'],
    ['terminal.read', { cursor: -1 }, '"cursor"'],
    ['terminal.read', { cursor: 0.5 }, '"cursor"'],
    ['terminal.resize', { rows: 0 }, '"rows"'],
    ['terminal.resize', { cols: 1001 }, 'limits.terminalSize'],
    ['terminal.signal', { signal: 'SIGSEGV' }, '"signal"'],
    ['terminal.write', { text: 'x', force: true }, 'only with secret'],
    ['terminal.exec', {}, 'exactly one of'],
    ['terminal.exec', { command: 'a\0b' }, 'NUL'],
    ['terminal.exec', { commandId: 'x', subshell: true }, 'only with command'],
    ['terminal.screen', { format: 'html' }, '"format"'],
    ['terminal.lease', { action: 'acquire', ttlMs: 0 }, '"ttlMs"'],
    ['terminal.monitor', { action: 'add' }, 'needs a definition'],
    ['terminal.monitor', { action: 'pause' }, 'needs a monitorId'],
    ['terminal.monitor', addMonitor({ kind: 'soon' }), '"definition.condition'],
    ['terminal.monitor', addMonitor({ kind: 'output_matches', pattern: '(' }), 'RE2'],
    ['terminal.monitor', addMonitor({ kind: 'signal', signal: 'SIGSOON' }), 'not a signal'],
    ['terminal.monitor', addMonitor({ kind: 'http_ready', url: 'file:///etc' }), '.url"'],
    ['terminal.inspect', { acknowledgeEventId: 1 }, 'the last event is 0'],
    ['terminal.search', { pattern: '(', regex: true }, 'RE2'],
    ['terminal.recording', { page: 'two' }, '"page"'],
    ['session.get', { sessionId: '../../etc' }, '"sessionId"'],
    ['session.abort', {}, 'requestId is required'],
    ['session.list', { page: 'two' }, '"page"'],
    ['session.feed', { position: 'start' }, '"position"'],
    ['terminal.start', { argv: [] }, '"argv"'],
    ['terminal.start', { argv: ['true'], command: 'true' }, 'cannot go with'],
    ['terminal.start', { argv: ['echo', 'a\0b'] }, 'NUL'],
    ['terminal.start', { env: { 'A=B': 'x' } }, '"env.A=B"'],
    ['terminal.start', { name: 'a.b' }, '"name"'],
    ['terminal.start', { name: `term_${'0'.repeat(32)}` }, 'session id'],
  ])('to %s (case %#) fails with invalid_request and names the cause', (method, params, cause) =>
    expectRejection(method, params, 'invalid_request', cause),
  );

  it.each([
    ['terminal.write', { text: 'é'.repeat(131_073) }, 'limits.write'],
    ['terminal.write', { data: Buffer.alloc(262_145).toString('base64') }, 'limits.write'],
    ['terminal.wait', { until: { kind: 'match', pattern: 'x'.repeat(4097) } }, 'limits.pattern'],
    ['terminal.search', { pattern: 'x'.repeat(4097) }, 'limits.pattern'],
    ['terminal.exec', { command: 'x'.repeat(262_145) }, 'limits.command'],
    ['terminal.write', { keys: Array(400_000).fill(1) }, 'values'],
    ['terminal.start', { command: 'x'.repeat(262_145) }, 'limits.command'],
    ['terminal.start', { argv: ['echo', 'x'.repeat(140_000)] }, '128 KiB'],
  ])('to %s (case %#) fails with payload_too_large', (method, params, cause) =>
    expectRejection(method, params, 'payload_too_large', cause),
  );

  it('on a session subject cannot target another session or use a node method', async () => {
    const direct = async (method, params) =>
      (await stack.request(method, params, { target: bystander.id })).error.message;
    expect(await direct('terminal.write', { sessionId: 'other', text: 'x' })).toContain(
      'does not match the session in the subject',
    );
    expect(await direct('terminal.start', {})).toContain('"any" path');
  });

  it('of random bytes is rejected, in the encoding that its first byte indicates', () =>
    fc.assert(
      fc.asyncProperty(fc.uint8Array({ minLength: 1 }), fc.boolean(), async (body, direct) => {
        const subject = `holdfast.cmd.me.${direct ? bystander.id : 'any'}.terminal.write`;
        const reply = await stack.raw.request(subject, body, { timeout: 30_000 });
        expect(
          (body[0] < 0x80 || body[0] === 0xef ? reply.json() : unpack(reply.data)).error.code,
        ).toBe('invalid_request');
      }),
    ));

  it.each([...SESSION_METHODS, 'session.abort'])(
    "to another owner's session fails with session_not_found: %s",
    async (method) => {
      const params = { sessionId: bystander.id, requestId: 'r', ...VALID_PARAMS[method] };
      expect((await stack.request(method, params, { owner: 'other' })).error.code).toBe(
        'session_not_found',
      );
      await expect(
        stack.request(method, params, { owner: 'other', target: bystander.id }),
      ).rejects.toMatchObject({ code: '503' });
    },
  );

  it('to resize a session without a PTY is unsupported', () =>
    expectRejection('terminal.resize', { rows: 5 }, 'unsupported', 'pipes'));
});

describe('a call in the wrong state', () => {
  const terminal = ['write', 'lease', 'resize', 'exec', 'stdin', 'signal', 'monitor'].map(
    (name) => `terminal.${name}`,
  );
  const archiving = ['session.archive', 'session.unarchive'];

  it.each([
    ['running', archiving, async () => {}],
    [
      'exited',
      [...archiving, ...terminal],
      (session) => session.write({ enter: true, until: EXIT }),
    ],
    [
      'lost',
      [...archiving, ...terminal],
      (session) => kill(stack.keeperOf(session)).then(() => session.wait(EXIT)),
    ],
    ['closed', ['session.close', 'session.unarchive', ...terminal], (session) => session.close()],
    [
      'archived',
      ['session.close', 'session.archive', ...terminal],
      (session) => session.close().then(() => session.call('session.archive', {})),
    ],
  ])(
    'is rejected by a session that is %s, and changes nothing',
    async (state, rejected, reachState) => {
      const session = await stack.sh('read x', { until: INPUT });
      await reachState(session);
      const before = await session.refresh();
      const invalid = SESSION_METHODS.filter((method) => !before.nextActions.includes(method));
      const forAgents = SESSION_METHODS.filter((method) =>
        /^(?:agent|blob|task|workspace)/.test(method),
      );
      expect(invalid).toEqual([...rejected, ...forAgents]);
      for (const method of forAgents)
        await failsWith(
          session.call(method, VALID_PARAMS[method] ?? {}),
          'unsupported',
          'a terminal',
        );
      for (const method of rejected) {
        await failsWith(
          session.call(method, VALID_PARAMS[method] ?? {}),
          'invalid_lifecycle',
          `${method} is not valid: the session ${state === 'exited' ? 'has' : 'is'} ${state}`,
        );
      }
      expect(await session.refresh()).toEqual(before);
    },
  );
});
