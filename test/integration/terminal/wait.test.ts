import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { EXIT, failsWith, match, regex, seen, textOf } from '../../support/sessions.js';

const stack = sharedStack();

describe('terminal.wait', () => {
  it('returns the first condition that is met, with the match and its cursor', async () => {
    const session = await stack.sh(
      `printf 'port \\033[1m80'; sleep 0.1; echo '80 is up'; sleep 600`,
    );
    const until = [match('never'), match('is up'), regex('port \\d{4}'), EXIT];
    expect(await session.wait(until)).toEqual({
      kind: 'condition_met',
      index: 2,
      match: 'port 8080',
      cursor: 13,
    });
    expect(await session.wait({ kind: 'started' })).toEqual({ kind: 'started' });
  });

  it('lets a pattern printed before the exit win over it, however much output precedes it', async () => {
    const session = await stack.sh('seq 500000; printf LAST; exit 4', {
      until: [EXIT, match('LAST')],
    });
    expect(session.outcome).toMatchObject({ kind: 'condition_met', index: 1 });
    expect(await session.wait(match('never'))).toEqual({ kind: 'exited', exitCode: 4 });
  });

  it('searches from the last write, unless from is set', async () => {
    const session = await stack.sh('echo ready; read x; echo after; sleep 600', { pty: false });
    await session.write({ text: '\n', until: match('after') });
    expect(await session.wait(match('ready'), { timeoutMs: 50 })).toEqual({
      kind: 'timeout',
      from: 6,
    });
    expect(await session.wait(match('ready'), { from: 0, timeoutMs: 0 })).toMatchObject({
      cursor: 5,
    });
    expect(session.facts.lifecycle).toBe('running');
  });

  it('resumes after a timeout without missing a match that straddles it', async () => {
    const session = await stack.sh('seq 50000; printf FIN; read x; echo ISHED', {
      pty: false,
      until: match('FIN'),
    });
    const { from } = await session.wait(match('FINISHED'), { timeoutMs: 0 });
    expect(from).toBeGreaterThan(0);
    await session.write('\n');
    expect(await session.wait(match('FINISHED'), { from })).toMatchObject({
      kind: 'condition_met',
    });
  });

  it('waits for quiet until the output has really stopped', async () => {
    const session = await stack.sh(
      'for i in 1 2 3 4 5 6 7 8; do echo $i; sleep 0.2; done; sleep 600',
    );
    expect(await session.wait([match('never'), { kind: 'quiet', durationMs: 1200 }])).toEqual({
      kind: 'condition_met',
      index: 1,
    });
    expect(await textOf(session)).toContain('8\n');
  });

  it('does not count the echo, also in a later call, and counts the same text from the program', async () => {
    const session = await stack.sh('read x; echo heard; read y; echo "$x"; sleep 600');
    await session.write({ text: 'PING', enter: true, until: match('heard') });
    expect((await session.wait(match('PING'), { timeoutMs: 100 })).kind).toBe('timeout');
    await session.write({ enter: true });
    expect((await seen(session, 'PING')).cursor).toBe('PING\r\nheard\r\n\r\nPING'.length);
  });

  it.each(['-echo', 'raw -echo'])('expects no echo after stty %s', async (mode) => {
    const session = await stack.sh(`stty ${mode}; echo ready; exec cat`);
    expect(
      (await session.write({ text: 'PING', enter: true, until: match('PING') })).outcome.kind,
    ).toBe('condition_met');
  });

  it('rejects an invalid regular expression before writing anything', async () => {
    const session = await stack.sh('cat', { pty: false });
    await failsWith(session.write({ text: 'never', until: regex('(') }), 'invalid_request', 'RE2');
    await session.write({ eof: true, until: EXIT });
    expect(session.facts.cursor).toBe(0);
  });

  it('handles a regular expression that would make a backtracking engine hang', async () => {
    const session = await stack.sh(`printf %05000d 0; echo x`, { until: regex('^(0+)+$') });
    expect(['exited', 'condition_met']).toContain(session.outcome.kind);
    expect((await session.wait(regex('^(0+)+y'), { from: 0 })).kind).toBe('exited');
  });
});

describe('session.abort', () => {
  it("ends that owner's waiting calls with the requestId, and leaves the process alone", async () => {
    const { id: sessionId } = await stack.sh('sleep 600');
    const wait = (requestId) =>
      stack.request('terminal.wait', { sessionId, until: EXIT, requestId });
    const [first, second] = [wait('r1'), wait('r2')];
    const reading = stack.request('terminal.read', { sessionId, waitMs: 50_000, requestId: 'r2' });
    expect(
      (await stack.request('session.abort', { requestId: 'r1' }, { owner: 'other' })).result,
    ).toEqual({ aborted: false });
    expect((await stack.request('session.abort', { requestId: 'r1' })).result).toEqual({
      aborted: true,
    });
    expect((await first).result).toMatchObject({
      outcome: { kind: 'cancelled' },
      session: { lifecycle: 'running' },
    });
    expect(
      (await stack.request('session.abort', { requestId: 'r2' }, { target: sessionId })).result,
    ).toEqual({ aborted: true });
    expect([(await second).result.outcome.kind, (await reading).result.text]).toEqual([
      'cancelled',
      '',
    ]);
  });

  it('ends the wait of a start that is still spawning', async () => {
    const starting = stack.request('terminal.start', {
      argv: ['sleep', '600'],
      until: EXIT,
      requestId: 'r3',
    });
    await stack.request('session.abort', { requestId: 'r3' });
    expect((await starting).result.outcome).toEqual({ kind: 'cancelled' });
  });
});
