// Tests terminal input at its limits: long lines, backpressure and binary data.
import { createHash, randomBytes } from 'node:crypto';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, it, describe } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { cpuTimeOf } from '../../support/processes.js';
import {
  eventsOf,
  EXIT,
  expectSameBytes,
  failsWith,
  match,
  seen,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack();

describe('a long line', () => {
  it('is rejected in line mode, even across several writes, while a line that fits arrives whole', async () => {
    const session = await stack.sh('stty -echo; echo ready; wc -c');
    await failsWith(
      session.write({ text: 'x'.repeat(5000), enter: true }),
      'invalid_request',
      'line mode',
    );
    await session.write('x'.repeat(4000));
    await failsWith(session.write('x'.repeat(96)), 'invalid_request', '4096 bytes');
    await session.write({ text: 'x'.repeat(95), enter: true });
    await session.write({ eof: true, until: EXIT });
    expect(await textOf(session)).toBe('ready\n4096\n');
  });

  it('is delivered whole in raw mode', async () => {
    const session = await stack.sh('stty raw -echo; echo ready; head -c 200000 | wc -c');
    await session.write({ text: 'x'.repeat(200_000), until: EXIT });
    expect(await textOf(session)).toBe('ready\n200000\n');
  });
});

describe('input to a child that does not read', () => {
  async function fill(session) {
    const accepted = [];
    for (;;) {
      const text = `${String(accepted.length).padStart(63)}\n`.repeat(4096);
      const { ok, error } = await stack.request('terminal.write', {
        sessionId: session.id,
        text,
        idempotencyKey: `k${accepted.length}`,
      });
      if (!ok) return { accepted: accepted.join(''), error, key: `k${accepted.length}` };
      accepted.push(text);
    }
  }

  it.each([true, false])(
    'is rejected once the queue is full, without busy-looping or blocking other sessions (pty: %s)',
    async (pty) => {
      const session = await stack.sh('stty -echo; echo ready; exec sleep 600', { pty });
      const { accepted, error } = await fill(session);
      expect([accepted.length, error.code, error.retryable]).toEqual([
        4 << 20,
        'capacity_exceeded',
        true,
      ]);
      const keeper = stack.keeperOf(session);
      const before = cpuTimeOf(keeper);
      await session.wait(EXIT, { timeoutMs: 2000 });
      // A busy-looping keeper would use most of these 200 ticks.
      expect(cpuTimeOf(keeper) - before).toBeLessThan(30);
      const other = await stack.sh('cat', { pty });
      expect((await other.write({ text: 'fine\n', until: match('fine') })).outcome.kind).toBe(
        'condition_met',
      );
      await session.signal('interrupt');
      expect(await session.wait(EXIT)).toEqual({ kind: 'signal', signal: 'SIGINT' });
      const [discarded, exited] = (await eventsOf(session)).slice(2);
      expect([discarded.type, exited.type]).toEqual(['input_discarded', 'exited']);
      expect(discarded.data.bytes).toBeGreaterThan(3 << 20);
    },
  );

  it('arrives whole and in order once the child reads, and a rejected idempotency key can be reused', async () => {
    const go = stack.scratch.path('go');
    const session = await stack.sh(
      `until [ -e ${go} ]; do sleep 0.05; done; head -c 4194304 | sha256sum; echo drained; cat`,
      { pty: false },
    );
    const { accepted, key } = await fill(session);
    writeFileSync(go, '');
    await seen(session, `${createHash('sha256').update(accepted).digest('hex')}  -\ndrained`);
    expect((await session.write({ text: 'again', idempotencyKey: key })).replayed).toBeUndefined();
    await seen(session, 'again');
  });
});

describeWith(['gzip'], 'binary data through a pipeline', () => {
  it('is the same as without Holdfast', async () => {
    const input = randomBytes(12 << 20);
    const gzip = ['gzip', '-1', '-n'];
    const { status, bytes } = await holdfast(
      stack.scratch,
      ['run', '--nats', stack.nats.url, '--', ...gzip],
      { input },
    );
    expect(status).toBe(0);
    expectSameBytes(bytes, execFileSync('env', gzip, { input, maxBuffer: 64 << 20 }));
  });
});
