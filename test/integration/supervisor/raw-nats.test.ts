// The protocol as a plain NATS client sees it, without the SDK.
import { pack, Unpackr } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { TWO_SHARDS } from '../../support/stack.js';

const stack = sharedStack({ settings: TWO_SHARDS });

async function call(target, method, params) {
  const message = await stack.raw.request(
    `holdfast.cmd.me.${target}.${method}`,
    JSON.stringify(params),
    { timeout: 40_000 },
  );
  const reply = JSON.parse(message.string());
  expect(reply).toMatchObject({ ok: true });
  return reply.result;
}

const unpackr = new Unpackr({ useRecords: false });

describe('a program with only a NATS client', () => {
  it('starts, writes to, waits for, reads and closes a session, in JSON', async () => {
    const { session } = await call('any', 'terminal.start', {
      shell: 'sh',
      profile: 'clean',
      name: 'raw',
      cwd: null,
    });
    const id = session.sessionId;
    await call(id, 'terminal.write', { text: 'echo $((6 * 7))', enter: true });
    expect(
      (await call(id, 'terminal.wait', { until: { kind: 'match', pattern: '42\n' } })).outcome.kind,
    ).toBe('condition_met');
    expect((await call('any', 'terminal.read', { sessionId: 'raw' })).text).toContain('42\n');
    await call(id, 'terminal.write', {
      data: btoa('echo $((7 * 7))\n'),
      until: { kind: 'match', pattern: '49\n' },
    });
    expect(atob((await call(id, 'terminal.read', { format: 'raw' })).data)).toContain('49\r\n');
    expect((await call(id, 'session.close', {})).session.lifecycle).toBe('closed');
    await expect(call(id, 'session.get', {})).rejects.toMatchObject({ code: '503' });
    expect((await call('any', 'session.get', { sessionId: id })).session.lifecycle).toBe('closed');
  });

  it('gets a MessagePack reply to a MessagePack request, with bytes as bin', async () => {
    const { session } = await call('any', 'terminal.start', { argv: ['cat'], pty: false });
    const ask = async (method, params) => {
      const body = pack(params);
      return unpackr.unpack(
        (
          await stack.raw.request(`holdfast.cmd.me.${session.sessionId}.${method}`, body, {
            timeout: 40_000,
          })
        ).data,
      );
    };
    await ask('terminal.write', { data: Buffer.from([0, 255]) });
    expect([
      ...(await ask('terminal.read', { format: 'raw', waitMs: 30_000 })).result.data,
    ]).toEqual([0, 255]);
  });

  it('receives output and events on their subjects', async () => {
    const { session } = await call('any', 'terminal.start', {
      argv: ['sh', '-c', 'read x; echo out; echo err >&2; read x'],
      pty: false,
    });
    const id = session.sessionId;
    const output = stack.raw.subscribe(`holdfast.out.me.${id}`, { max: 2 });
    const events = stack.raw.subscribe(`holdfast.evt.me.${id}.exited`, { max: 1 });
    // A command with no reply subject is carried out without a reply.
    stack.raw.publish(`holdfast.cmd.me.${id}.terminal.write`, '{"enter":true}');
    const chunks = [];
    for await (const { data } of output) chunks.push(unpackr.unpack(data));
    expect(chunks.map((chunk) => ({ ...chunk, data: String(chunk.data) }))).toEqual(
      expect.arrayContaining([
        { offset: 0, data: 'out\n' },
        { offset: 0, data: 'err\n', stream: 'stderr' },
      ]),
    );
    await call(id, 'terminal.write', { enter: true });
    for await (const event of events) {
      expect(event.json()).toEqual({
        sessionId: id,
        // After `created`, `running`, and an `input` for each write.
        seq: 5,
        at: expect.any(Number),
        type: 'exited',
        data: { exitCode: 0, cursor: 4 },
      });
    }
  });

  it('has its request dropped if the reply subject is neither its own inbox nor a NATS inbox', async () => {
    const { session } = await call('any', 'terminal.start', {
      argv: ['sleep', '600'],
      title: 'before',
    });
    const received = [];
    const replies = ['holdfast.inbox.other.1', 'elsewhere', 'holdfast.inbox.me.1'];
    for (const reply of replies) {
      stack.raw.subscribe(reply, { callback: () => received.push(reply) });
      stack.raw.publish(
        'holdfast.cmd.me.any.session.rename',
        JSON.stringify({ sessionId: session.sessionId, title: reply }),
        { reply },
      );
    }
    const { events } = await call('any', 'session.events', {
      sessionId: session.sessionId,
      after: 2,
    });
    expect([received, events.map(({ data }) => data.title)]).toEqual([[replies[2]], [replies[2]]]);
  });
});
