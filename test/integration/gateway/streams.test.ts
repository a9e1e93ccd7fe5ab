// Streaming through a gateway: WebSocket subscriptions, server-sent events and raw output.
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { ownGateway, sharedGateway } from '../../support/gateway.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, expectSameBytes, match, numbers } from '../../support/sessions.js';

const stack = sharedStack({ settings: { LIMITS_SESSION_OUTPUT: '4MiB' } });
const gateway = sharedGateway(stack);

const piped = (command, params) => stack.sh(command, { pty: false, ...params });
const readers = () => gateway.metric(gateway.token, 'gateway_output_readers');

describe('stream.subscribe', () => {
  function received(socket, sessionId, from = 0) {
    let at = from;
    const chunks = socket.events('session.output', sessionId).map(({ offset, data }) => {
      expect(offset).toBe(at);
      at += atob(data).length;
      return Buffer.from(data, 'base64');
    });
    return Buffer.concat(chunks);
  }

  it('sends stored and live output without gaps across a supervisor crash, and then the exit', async () => {
    const session = await piped('echo ready; read go; seq 100000; read go; echo end; exit 5');
    const socket = await gateway.connected(gateway.token);
    await socket.ok('stream.subscribe', { sessionId: session.id, cursor: 2, after: 1 });
    await session.write('\n');
    await stack.restartSupervisor();
    await session.write('\n');
    await socket.until(() => socket.frames.at(-1).payload.type === 'exited');
    expectSameBytes(received(socket, session.id, 2), `ady\n${numbers(100_000)}end\n`);
    await session.close();
    expect(await socket.event('stream.end')).toEqual({
      sessionId: session.id,
      cursor: session.facts.cursor,
    });
    const events = socket.events('session.event');
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 2));
    expect(events.at(-1).type).toBe('closed');
  });

  it('reports evicted output, and rejects a cursor past the end', async () => {
    const session = await piped('head -c 9000000 /dev/zero', { until: EXIT });
    const socket = await gateway.connected(gateway.token);
    expect(
      await socket.errorCode('stream.subscribe', { sessionId: session.id, cursor: 9_000_001 }),
    ).toBe('cursor_gap');
    await socket.ok('stream.subscribe', { sessionId: session.id, events: false });
    await socket.event('stream.end');
    const [{ gap }] = socket.events('session.output');
    expect(gap.start).toBe(0);
    expect(received(socket, session.id, gap.end)).toHaveLength(9_000_000 - gap.end);
  });

  it('applies its window to one subscription without blocking another', async () => {
    const [held, other] = await Promise.all([
      piped('seq 400000', { until: EXIT }),
      piped('seq 400000', { until: EXIT }),
    ]);
    const socket = await gateway.connected(gateway.token);
    await socket.ok('stream.subscribe', { sessionId: held.id, window: 1, events: false });
    await socket.ok('stream.subscribe', { sessionId: other.id, events: false });
    await socket.event('stream.end', other.id);
    expect(socket.events('session.output', held.id)).toHaveLength(1);
    await socket.ok('stream.ack', { sessionId: held.id, cursor: held.facts.cursor + 1 });
    await socket.event('stream.end', held.id);
    expectSameBytes(received(socket, held.id), numbers(400_000));
  });

  it('stops at stream.unsubscribe', async () => {
    const session = await piped('cat', { name: 'followed' });
    const socket = await gateway.connected(gateway.token);
    await socket.ok('stream.subscribe', { sessionId: 'followed' });
    await session.write('one');
    await socket.event('session.output');
    expect(await socket.ok('stream.unsubscribe', { sessionId: session.id })).toEqual({
      subscribed: true,
    });
    await eventually('the reader to go', async () => (await readers()) === 0);
    await session.write({ text: 'two', until: match('two') });
    expect(await socket.ok('stream.unsubscribe', { sessionId: session.id })).toEqual({
      subscribed: false,
    });
    expect(String(received(socket, session.id))).toBe('one');
  });
});

describe('server-sent events', () => {
  async function* messagesOf(response) {
    expect(response.headers.get('content-type')).toBe('text/event-stream');
    let text = '';
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      const blocks = (text + piece).split('\n\n');
      text = blocks.pop();
      for (const block of blocks.filter((each) => each !== ':')) {
        const [, id, event, data] = /^id: (.+)\nevent: (.+)\ndata: (.+)$/.exec(block);
        yield { id, event, data: JSON.parse(data) };
      }
    }
  }
  const resuming = (id) => ({ headers: { 'last-event-id': id } });

  it("stream a session's events, resume from Last-Event-ID on another gateway, and end when it closes", async () => {
    const [first, session] = await Promise.all([ownGateway(stack), piped('sleep 600')]);
    const path = `/v1/sessions/${session.id}/events`;
    const before = messagesOf(await first.fetch(path, gateway.token));
    expect((await before.next()).value).toMatchObject({
      id: '1',
      event: 'created',
      data: { sessionId: session.id, seq: 1 },
    });
    await first.kill();
    await expect(collect(before)).rejects.toThrow();
    const after = collect(messagesOf(await gateway.fetch(path, gateway.token, resuming('1'))));
    await session.close();
    const rest = await after;
    expect(rest.map(({ data }) => data)).toEqual((await collect(session.events())).slice(1));
    expect((await gateway.fetch(path, gateway.token, resuming(rest.at(-1).id))).status).toBe(204);
  });

  it("stream only the owner's events, and resume from an event's id", async () => {
    const { position } = await stack.client.call('session.feed', {});
    const path = `/v1/events?types=created&position=${position}`;
    const live = messagesOf(await gateway.fetch(path, gateway.token));
    await stack.request('terminal.start', { argv: ['true'] }, { owner: 'other' });
    const ids = [(await piped('true')).id, (await piped('true')).id];
    const [one, two] = [(await live.next()).value, (await live.next()).value];
    expect([one, two].map(({ data }) => data.sessionId).sort()).toEqual(ids.sort());
    const resumed = messagesOf(await gateway.fetch(path, gateway.token, resuming(one.id)));
    expect((await resumed.next()).value).toEqual(two);
    await Promise.all([live.return(), resumed.return()]);
  });
});

describe('raw output', () => {
  const get = (session, query) =>
    gateway.fetch(`/v1/sessions/${session.id}/output?${query}`, gateway.token);
  const bytesOf = async (response) => Buffer.from(await response.arrayBuffer());

  it('returns the output so far, or with follow everything until the session ends', async () => {
    const session = await piped(`echo ready; read go; printf '\\377'; seq 100000; echo bad >&2`);
    expect(await (await get(session, 'cursor=1&follow=0')).text()).toBe('eady\n');
    const following = await get(session, 'cursor=&follow=');
    await session.write('\n');
    expectSameBytes(
      await bytesOf(following),
      Buffer.from(`ready\n\xff${numbers(100_000)}`, 'latin1'),
    );
    expect(await (await get(session, 'stream=stderr')).text()).toBe('bad\n');
  });

  it('reports its start cursor when earlier output was evicted', async () => {
    const response = await get(await piped('head -c 9000000 /dev/zero', { until: EXIT }), '');
    const start = Number(response.headers.get('holdfast-cursor'));
    expect(start).toBeGreaterThan(0);
    expect(await bytesOf(response)).toHaveLength(9_000_000 - start);
  });

  it('stops following when the client disconnects', async () => {
    const response = await get(await piped('cat'), 'follow=1');
    expect(await readers()).toBe(1);
    await response.body.cancel();
    await eventually('the reader to go', async () => (await readers()) === 0);
  });

  it.each([
    ['cursor=-1', 'invalid_request', 'cursor'],
    ['folow=1', 'invalid_request', 'folow'],
    ['cursor=99', 'cursor_gap', 'ends at 0'],
  ])('rejects %s', async (query, code, cause) => {
    const { error } = await (await get(await piped('true'), query)).json();
    expect(error).toMatchObject({ code, message: expect.stringContaining(cause) });
  });
});
