import { connect, HoldfastError } from 'holdfast';
import { describe, expect, it } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import {
  collect,
  EXIT,
  expectSameBytes,
  failsWith,
  match,
  numbers,
  outputOf,
} from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

const stack = sharedStack({
  settings: { ...TWO_SHARDS, LIMITS_SESSION_OUTPUT: '1MiB', LIMITS_WRITE: '1KiB' },
});

/**
 * Records the requests on a subject. The returned function stops recording and returns their
 * subjects.
 */
async function recordRequests(subject) {
  const subjects = [];
  const subscription = stack.raw.subscribe(subject, {
    callback: (_, message) => subjects.push(message.subject),
  });
  await stack.raw.flush();
  return async () => (await subscription.drain(), subjects);
}

describe("the SDK's writes", () => {
  it('keep their order when not awaited, and are merged into fewer requests', async () => {
    const session = await stack.sh('cat', { pty: false });
    const requests = await recordRequests(`holdfast.cmd.me.${session.id}.terminal.write`);
    const lines = numbers(200).split(/(?<=\n)/);
    const results = await Promise.all(lines.map((line) => session.write(line)));
    expect(results.map(({ acceptedBytes }) => acceptedBytes)).toEqual(
      lines.map(({ length }) => length),
    );
    expect(await requests()).toHaveLength(2);
    await session.write({ eof: true });
    expect(String(await outputOf(session))).toBe(numbers(200));
  });

  it('each get their own result when one of them, or their total, is over the limit', async () => {
    const session = await stack.sh('wc -c', { pty: false });
    const results = await Promise.allSettled(
      [1, 900, 900, 2000, 900].map((length) => session.write('x'.repeat(length))),
    );
    expect(results.map(({ reason }) => reason?.code)).toEqual([
      undefined,
      undefined,
      undefined,
      'payload_too_large',
      undefined,
    ]);
    await session.write({ eof: true });
    expect(String(await outputOf(session))).toBe('2701\n');
  });

  it('copy their buffer, and are sent before a close', async () => {
    const session = await stack.sh(`trap '' HUP TERM; echo ready; head -c 4`, { pty: false });
    const buffer = Buffer.alloc(1);
    const writes = [...'abcd'].map((letter) => session.write(buffer.fill(letter)));
    await Promise.all([session.close(), ...writes]);
    expect(String(await outputOf(session))).toBe('ready\nabcd');
  });

  it('keep their order relative to a wait', async () => {
    const session = await stack.sh('cat', { pty: false });
    const requests = await recordRequests(`holdfast.cmd.me.${session.id}.>`);
    const calls = [
      session.write('a'),
      session.write('b'),
      session.wait(match('bc')),
      session.write('c'),
    ];
    expect((await Promise.all(calls))[2].kind).toBe('condition_met');
    const methods = (await requests()).map((subject) => subject.split('.').at(-1));
    expect(methods).toEqual(['write', 'write', 'wait', 'write']);
  });

  it("are not blocked by an earlier write's wait", async () => {
    const session = await stack.sh('cat', { pty: false });
    const waiting = session.write({ text: 'one ', until: match('one two') });
    await session.write('two');
    expect(await waiting).toMatchObject({ acceptedBytes: 4, outcome: { kind: 'condition_met' } });
  });
});

describe("the SDK's waits", () => {
  it('keep their start cursor and deadline across slices', async () => {
    const session = await stack.sh('printf EARLY; sleep 11; echo LATE; sleep 600', { pty: false });
    const startedAt = Date.now();
    const waits = [
      session.wait(match('EARLYLATE'), { timeoutMs: Infinity }),
      session.wait(match('never'), { timeoutMs: 10_500 }),
      session.read({ stream: 'stderr', waitMs: 10_500 }),
    ];
    await session.write('moves the default start');
    const ends = await Promise.all(
      waits.map((wait) =>
        wait.then((result) => [result.kind ?? result.text, Date.now() - startedAt >= 10_500]),
      ),
    );
    expect(ends).toEqual([
      ['condition_met', true],
      ['timeout', true],
      ['', true],
    ]);
  });

  it("reject with the abort's reason, and notify the supervisor", async () => {
    const session = await stack.sh('sleep 600');
    const aborts = await recordRequests('holdfast.cmd.me.any.session.abort');
    const controller = new AbortController();
    const { signal } = controller;
    const calls = [
      session.wait(EXIT, { signal }),
      collect(session.output({ signal })),
      collect(session.events({ signal })),
    ];
    const settled = Promise.allSettled(calls);
    await session.refresh();
    controller.abort('enough');
    expect(await settled).toEqual(Array(3).fill({ status: 'rejected', reason: 'enough' }));
    await expect(session.write('x', { signal })).rejects.toBe('enough');
    expect((await session.refresh()).lifecycle).toBe('running');
    expect((await aborts()).length).toBeGreaterThan(0);
  });
});

describe("the SDK's iterators", () => {
  it('report evicted output as a gap, and yield every byte after it', async () => {
    const session = await stack.sh('seq 500000', { pty: false, until: EXIT });
    const all = numbers(500_000);
    const chunks = await collect(session.output());
    const kept = all.length - (1 << 20);
    expect(chunks.flatMap(({ gap }) => gap ?? [])).toEqual([{ start: 0, end: kept }]);
    expectSameBytes(Buffer.concat(chunks.map(({ data }) => data)), all.slice(kept));
  });

  it('get sparse output live, without a read for each chunk', async () => {
    const session = await stack.sh('cat', { pty: false });
    const output = session.output();
    const reads = await recordRequests(`holdfast.cmd.me.${session.id}.terminal.read`);
    for (let offset = 0; offset < 100; offset++) {
      const [{ value }] = await Promise.all([output.next(), session.write('x')]);
      expect(value.offset).toBe(offset);
    }
    await output.return();
    expect((await reads()).length).toBeLessThan(20);
  });

  it('end with the session, and fail once the client is closed', async () => {
    const client = await stack.connect();
    const session = await client.start({ argv: ['sleep', '600'] });
    const pending = failsWith(collect(session.output()), 'unavailable', 'closed');
    await client.close();
    await pending;
    const handle = await stack.client.session(session.id);
    const events = collect(handle.events({ after: 2 }));
    await handle.close();
    expect((await events).map(({ type }) => type)).toEqual(['exited', 'closed']);
  });
});

describe('the SDK', () => {
  it('throws one class of error, with the code and the details', async () => {
    const error = await (
      await stack.sh('true', { until: EXIT })
    )
      .write('x')
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HoldfastError);
    expect(error).toMatchObject({
      code: 'invalid_lifecycle',
      retryable: false,
      details: { lifecycle: 'exited' },
    });
  });

  it("rejects text that is unsafe in a subject, and a request over NATS's limit", async () => {
    await failsWith(stack.connect({ owner: 'a.>' }), 'invalid_request', 'owner');
    await failsWith(stack.client.call('session.get x', {}), 'invalid_request', 'not a method');
    await failsWith(stack.client.session('*'), 'invalid_request', 'sessionId');
    await failsWith(stack.client.start({ command: 'x'.repeat(2 << 20) }), 'payload_too_large');
  });

  it('fails at once when NATS is unreachable, without showing the password', async () => {
    const connecting = connect({
      nats: `nats://me:hunter2@127.0.0.1:${await freePort()}`,
      config: '/dev/null',
    });
    await expect(connecting).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringMatching(/^(?!.*hunter2).*can't be reached/),
    });
  });

  it('gives up after retryForMs, and otherwise reports the outage and completes the call after it', async () => {
    const own = await ownStack();
    const notices = [];
    const [failsFast, retrying] = [
      await own.connect({ retryForMs: 100 }),
      await own.connect({ onNotice: (notice) => notices.push(notice) }),
    ];
    await own.killSupervisor();
    await failsWith(
      failsFast.start({ argv: ['true'] }),
      'unavailable',
      'No supervisor is responding',
    );
    const starting = retrying.start({ argv: ['true'], until: EXIT });
    await eventually('a notice', () => notices.length > 0);
    await own.startSupervisor();
    expect((await starting).outcome).toEqual({ kind: 'exited', exitCode: 0 });
    expect(notices).toEqual([
      expect.stringContaining('Still trying'),
      'The supervisor is responding again.',
    ]);
  });

  it('reaches a finished session even if a passive subscriber listens on its direct subject', async () => {
    const session = await stack.sh('echo done', { until: EXIT });
    const stop = await recordRequests(`holdfast.cmd.me.${session.id}.>`);
    expect((await session.read()).text).toBe('done\n');
    expect(await stop()).toHaveLength(1);
  });
});
