import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { eventTypesOf, EXIT, failsWith, match, outputOf } from '../../support/sessions.js';

const stack = sharedStack();

describe('an idempotency key', () => {
  it('starts one session, however many calls race, and also after a restart', async () => {
    const params = { argv: ['cat'], env: { A: '1', B: '2' }, idempotencyKey: 'start' };
    const replies = await Promise.all(
      Array.from({ length: 8 }, () => stack.request('terminal.start', params)),
    );
    await stack.restartSupervisor();
    replies.push(
      await stack.request('terminal.start', { ...params, env: { B: '2', A: '1' }, timeoutMs: 5 }),
    );
    expect(new Set(replies.map(({ result }) => result.session.sessionId)).size).toBe(1);
    expect(replies.map(({ result }) => result.replayed)).toEqual([
      undefined,
      ...Array(8).fill(true),
    ]);
    await failsWith(stack.client.start({ ...params, argv: ['true'] }), 'idempotency_conflict');
    expect(
      (await stack.request('terminal.start', params, { owner: 'other' })).result.replayed,
    ).toBeUndefined();
  });

  it('does not start a deleted session again, and does not delete a later one of the same name', async () => {
    const start = { argv: ['cat'], name: 'twice', idempotencyKey: 'once' };
    await stack.client.start(start);
    const remove = () =>
      stack.client.call('session.delete', { sessionId: 'twice', idempotencyKey: 'delete' });
    const { operationId } = await remove();
    await stack.restartSupervisor();
    await failsWith(stack.client.start(start), 'session_not_found', 'has been deleted');
    const later = await stack.client.start({ argv: ['cat'], name: 'twice' });
    expect(await remove()).toEqual({ operationId, replayed: true });
    expect((await later.refresh()).lifecycle).toBe('running');
  });

  it("writes once, waits from the first attempt's cursor, and still replies after the exit", async () => {
    const session = await stack.sh('cat', { pty: false });
    const write = (text) =>
      stack.request('terminal.write', {
        sessionId: session.id,
        text,
        until: match('first'),
        idempotencyKey: 'w',
      });
    const replies = await Promise.all([write('first'), write('first')]);
    await session.write(', second');
    await stack.restartSupervisor();
    replies.push(await write('typed input is not compared'));
    await session.write({ eof: true, until: EXIT });
    replies.push(await write('first'));
    for (const { result } of replies)
      expect(result).toMatchObject({ acceptedBytes: 5, outcome: { cursor: 5 } });
    expect(replies.map(({ result }) => result.replayed)).toEqual([undefined, true, true, true]);
    expect(String(await outputOf(session))).toBe('first, second');
  });

  it.each([
    ['session.rename', { title: 'a' }, ['renamed']],
    ['terminal.resize', { rows: 5 }, ['resized']],
    ['session.close', {}, ['exited', 'closed']],
    ['terminal.wait', { until: EXIT, timeoutMs: 0 }, []],
  ])('makes %s act once, and conflicts with any other call', async (method, params, events) => {
    const session = await stack.sh('sleep 600');
    const call = () => session.call(method, { ...params, idempotencyKey: 'k' });
    const [first, second] = [await call(), await call()];
    expect(second).toMatchObject({ ...first, session: {}, replayed: true });
    await failsWith(
      session.call('session.rename', { title: 'b', idempotencyKey: 'k' }),
      'idempotency_conflict',
    );
    expect(await eventTypesOf(session)).toEqual(['created', 'running', ...events]);
  });

  it('sends a signal once', async () => {
    const session = await stack.sh(
      `trap 'echo int' INT; trap 'echo term; exit' TERM; echo ready; while :; do read x; done`,
      { pty: false },
    );
    const interrupt = () =>
      session.call('terminal.signal', { signal: 'interrupt', idempotencyKey: 's' });
    await interrupt();
    await session.wait(match('int'));
    expect((await interrupt()).replayed).toBe(true);
    await session.signal('terminate');
    expect(String(await outputOf(session))).toBe('ready\nint\nterm\n');
  });

  it('is not consumed by an error, and leaves no typed input or environment variable on the disk', async () => {
    const session = await stack.sh('cat >/dev/null', {
      pty: false,
      env: { TOKEN: 'hunter2' },
      profile: 'user',
      idempotencyKey: 'e',
    });
    await failsWith(session.write({ keys: ['nonsense'], idempotencyKey: 'k' }), 'invalid_request');
    expect(
      (await session.write({ text: 'hunter2', idempotencyKey: 'k' })).replayed,
    ).toBeUndefined();
    await session.close();
    const search = (text) =>
      execFileSync('sh', ['-c', 'grep -rl "$0" "$1" | wc -l', text, stack.scratch.directory], {
        encoding: 'utf8',
      });
    expect([Number(search('hunter2')), Number(search(session.id)) > 0]).toEqual([0, true]);
  });
});
