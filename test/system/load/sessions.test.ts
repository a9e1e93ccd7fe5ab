// Tests sessions under load: floods, stalled subscribers and oversized replies.
import { fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ownStack } from '../../support/fixtures.js';
import { endProcess } from '../../support/nats-server.js';
import { eventually, memoryOf } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { collect, EXIT, expectSameBytes, match, textOf } from '../../support/sessions.js';

async function hashOf(chunks) {
  const hash = createHash('sha256');
  for await (const { data } of chunks) hash.update(data);
  return hash.digest('hex');
}

describe('with yes running in four sessions of one shard and keeper', () => {
  it('a fifth session responds to each line, and Ctrl-C reaches all four', async () => {
    const stack = await ownStack({
      settings: { SUPERVISOR_SHARDS: 1, LIMITS_SESSION_OUTPUT: '8MiB' },
    });
    const floods = await Promise.all([1, 2, 3, 4].map(() => stack.client.start({ argv: ['yes'] })));
    const searches = floods.map((flood) => flood.wait(match('never'), { timeoutMs: Infinity }));
    const fifth = await stack.sh('while read n; do echo "got $n."; done');
    for (let line = 0; line < 100; line++) {
      expect(
        (await fifth.write({ text: `${line}\n`, until: match(`got ${line}.`) })).outcome.kind,
      ).toBe('condition_met');
    }
    for (const flood of floods) {
      expect((await flood.write({ keys: ['ctrl+c'] })).session.cursor).toBeGreaterThan(100_000);
    }
    expect(await Promise.all(searches)).toEqual(
      Array(4).fill({ kind: 'signal', signal: 'SIGINT' }),
    );
  });
});

describe('a viewer that has stopped', () => {
  const BYTES = 250e6;

  async function flood(kind) {
    const stack = await ownStack({
      settings: { SUPERVISOR_SHARDS: 1 },
      natsConfig: 'write_deadline: "2s"',
    });
    const session = await stack.sh(`echo ready; read x; seq 1000000000 | head -c ${BYTES}`, {
      pty: false,
    });
    const viewer = fork(`${ROOT}test/support/viewer.js`, [kind, stack.nats.url, session.id], {
      execArgv: [],
    });
    onTestFinished(() => endProcess(viewer));
    await once(viewer, 'message');
    viewer.kill('SIGSTOP');
    const memory = () => memoryOf(stack.supervisor.pid) + memoryOf(stack.nats.child.pid);
    // Sampling starts once the heaps have warmed up. Buffering for the viewer would add all later output.
    const [samples, warmFrom] = [[], 70e6];
    async function* sampled(chunks) {
      for await (const chunk of chunks) {
        if (chunk.offset >= warmFrom + samples.length * 10e6) samples.push(memory());
        yield chunk;
      }
    }
    const unread = session.output();
    await unread.next();
    await session.write('\n');
    const hash = await hashOf(sampled(session.output()));
    expect(session.facts).toMatchObject({ cursor: BYTES + 6, exitCode: 0 });
    expect(Math.max(...samples) - samples[0]).toBeLessThan((BYTES - warmFrom) / 2);
    return { stack, session, viewer, hash, unread };
  }

  it('blocks nobody, stays connected and later catches up, if it uses the SDK', async () => {
    const { stack, session, viewer, hash, unread } = await flood('sdk');
    expect(stack.nats.log).not.toContain('Slow Consumer');
    viewer.kill('SIGCONT');
    expect(await once(viewer, 'message')).toContain(hash);
    expect(await hashOf(unread)).toBe(await hashOf(session.output({ cursor: 6 })));
  });

  it('causes no data loss for others, if it is a raw subscriber that the server drops', async () => {
    const { stack } = await flood('raw');
    await eventually('the server to drop it', () => stack.nats.log.includes('Slow Consumer'));
  });
});

describe("a reply that would exceed NATS's payload limit", () => {
  it('is paged, for output, events, the feed and the list, in JSON and MessagePack', async () => {
    const stack = await ownStack({ natsConfig: 'max_payload: 16384' });
    const session = await stack.sh(
      `yes '"\\"' | head -c 300000; head -c 50000 /dev/zero | tr '\\0' '\\377'`,
      { pty: false, until: EXIT },
    );
    const expected = Buffer.concat([
      Buffer.from('"\\"\n'.repeat(75_000)),
      Buffer.alloc(50_000, 255),
    ]);
    expectSameBytes(
      Buffer.concat((await collect(session.output())).map(({ data }) => data)),
      expected,
    );
    const viaJson = {
      read: async (params) =>
        (await stack.request('terminal.read', { sessionId: session.id, ...params })).result,
    };
    for (const reader of [session, viaJson])
      expectSameBytes(await textOf(reader), expected.toString());
    for (let index = 0; index < 30; index++) {
      await session.call('session.rename', { title: 'x'.repeat(1000) });
      await stack.client.start({ argv: ['true'], title: 'y'.repeat(1000) });
    }
    await session.close();
    expect((await collect(session.events())).map(({ seq }) => seq)).toEqual(
      Array.from({ length: 34 }, (_, index) => index + 1),
    );
    expect(await collect(stack.client.list())).toHaveLength(31);
    const renamed = [];
    for await (const { events } of stack.client.feed({ types: ['renamed'] })) {
      if (renamed.push(...events.map(({ seq }) => seq)) >= 30) break;
    }
    expect(renamed).toEqual(Array.from({ length: 30 }, (_, index) => index + 4));
  });

  it('is paged at the default limit too, when JSON doubles a full page of text', async () => {
    const stack = await ownStack();
    const session = await stack.sh(`yes '""""""""""""""""""""""' | head -c 2000000`, {
      pty: false,
      until: EXIT,
    });
    const { result } = await stack.request('terminal.read', { sessionId: session.id });
    expect(result.text).toHaveLength(result.range.end);
    expect(result.range.end).toBeGreaterThan(400_000);
  });
});
