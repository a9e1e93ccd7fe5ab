import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { eventually, isRunning } from '../../support/processes.js';
import {
  collect,
  eventsOf,
  eventTypesOf,
  EXIT,
  failsWith,
  textOf,
} from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

const stack = sharedStack({ settings: { ...TWO_SHARDS, SUPERVISOR_CLOSE_GRACE: '1s' } });

const statusOf = async (session, { operationId }) =>
  (await session.call('session.operation', { operationId })).operation;

describe('session.close', () => {
  it('lets a program clean up, emits exited and then closed, and leaves it readable', async () => {
    const session = await stack.sh(
      `trap 'echo bye; exit 9' HUP TERM; echo ready; while :; do sleep 0.05; done 2>/dev/null`,
    );
    const closed = await session.call('session.close', {});
    expect(closed.session).toMatchObject({ lifecycle: 'closed', exitCode: 9 });
    expect(await statusOf(session, closed)).toEqual({
      operationId: closed.operationId,
      type: 'close',
      status: 'completed',
    });
    expect(await eventTypesOf(session)).toEqual(['created', 'running', 'exited', 'closed']);
    expect(await textOf(session)).toMatch(/^ready\nbye\n/);
  });

  it('kills a program that ignores it after the grace period, and at once with force', async () => {
    const stubborn = await stack.sh(`trap '' HUP TERM; echo ready; sleep 600`);
    const closing = stubborn.close();
    await failsWith(stubborn.write('x'), 'invalid_lifecycle', 'is being closed');
    expect(await closing).toMatchObject({ lifecycle: 'closed', signal: 'SIGKILL' });
    const polite = await stack.sh(`trap 'echo warned' HUP TERM; echo ready; read x`);
    expect(await polite.close({ policy: 'force' })).toMatchObject({ signal: 'SIGKILL', cursor: 7 });
  });

  it('ends a stopped program, and the processes that an exited program left behind', async () => {
    const stopped = await stack.sh('echo ready; exec sleep 600');
    await stopped.signal('stop');
    expect((await stopped.close()).signal).toBe('SIGHUP');
    const exited = await stack.sh('env -i sleep 600 >/dev/null 2>&1 & echo $!', {
      pty: false,
      until: EXIT,
    });
    const orphan = Number(await textOf(exited));
    expect(isRunning(orphan)).toBe(true);
    await exited.close();
    expect(isRunning(orphan)).toBe(false);
  });
});

describe('a name', () => {
  it("refers to the owner's newest session, and is free once that session has finished", async () => {
    const first = await stack.sh('read x', { name: 'job' });
    await failsWith(stack.sh('true', { name: 'job' }), 'name_taken', first.id);
    const theirs = await (
      await stack.connect({ owner: 'other' })
    ).start({ argv: ['true'], name: 'job' });
    await first.write({ enter: true, until: EXIT });
    expect((await stack.client.session('job')).id).toBe(first.id);
    const second = await stack.sh('read x', { name: 'job' });
    expect((await stack.client.session('job')).id).toBe(second.id);
    await second.delete();
    expect((await stack.client.session('job')).id).toBe(first.id);
    expect(theirs.facts.owner).toBe('other');
  });

  it('goes to one of the starts that race for it, and can be used before that start has replied', async () => {
    const starts = Array.from({ length: 10 }, () =>
      stack.request('terminal.start', { argv: ['cat'], name: 'race' }),
    );
    const write = stack.request('terminal.write', { sessionId: 'race', text: 'x' });
    expect((await Promise.all(starts)).map(({ error }) => error?.code).sort()).toEqual([
      ...Array(9).fill('name_taken'),
      undefined,
    ]);
    expect((await write).result.acceptedBytes).toBe(1);
  });
});

describe('a session', () => {
  it('can be renamed in any state, and its events read in pages or waited for', async () => {
    const session = await stack.sh('true', { until: EXIT, title: 'old' });
    const waiting = session.call('session.events', { after: 3, waitMs: 60_000 });
    expect((await session.call('session.rename', { title: 'new' })).session).toMatchObject({
      title: 'new',
      lastSeq: 4,
    });
    expect(await waiting).toMatchObject({
      events: [{ seq: 4, type: 'renamed', data: { title: 'new' } }],
      lastSeq: 4,
    });
    expect(
      (await session.call('session.events', { after: 1, limit: 2 })).events.map(({ seq }) => seq),
    ).toEqual([2, 3]);
  });

  it('leaves the default list while it is archived', async () => {
    const labels = { test: 'archive' };
    const session = await stack.sh('true', { labels });
    await session.close();
    const counts = () =>
      Promise.all(
        [undefined, 'archived', 'all'].map(
          async (archiveState) =>
            (await collect(stack.client.list({ labels, archiveState }))).length,
        ),
      );
    const archived = await session.call('session.archive', {});
    expect([archived.session.archived, await counts()]).toEqual([true, [0, 1, 1]]);
    expect(await statusOf(session, archived)).toMatchObject({
      type: 'archive',
      status: 'completed',
    });
    await session.call('session.unarchive', {});
    expect(await counts()).toEqual([1, 0, 1]);
    await failsWith(statusOf(session, { operationId: 'op_none' }), 'not_found');
  });

  it('is erased by a delete, with its replicas, and the operation outlives it', async () => {
    const session = await stack.sh('sleep 600', { name: 'doomed' });
    const { streams } = await stack.raw.jetstreamManager();
    const replicas = async () => {
      const subjects = await Promise.all(
        ['HOLDFAST_EVENTS', 'KV_HOLDFAST_SESSIONS', 'KV_HOLDFAST_NAMES'].map(async (name) =>
          Object.keys((await streams.info(name, { subjects_filter: '>' })).state.subjects ?? {}),
        ),
      );
      return subjects
        .flat()
        .filter((subject) => subject.includes(session.id) || subject.endsWith('.doomed'));
    };
    await eventually('the replicas', async () => (await replicas()).length === 4);
    const waiting = session.wait(EXIT);
    const deleted = await session.call('session.delete', {});
    expect([
      await replicas(),
      existsSync(stack.directoryOf(session)),
      isRunning(session.facts.pid),
    ]).toEqual([[], false, false]);
    expect(await waiting).toEqual({ kind: 'signal', signal: 'SIGHUP' });
    await failsWith(eventsOf(session), 'session_not_found');
    expect(await statusOf(session, deleted)).toMatchObject({ type: 'delete', status: 'completed' });
  });
});

describe('many deletes at once', () => {
  it('leave no replica behind', async () => {
    const client = await stack.connect({ owner: 'eraser' });
    const sessions = await Promise.all(
      Array.from({ length: 100 }, () => client.start({ argv: ['cat'] })),
    );
    await Promise.all(sessions.map((session) => session.delete()));
    await (await client.start({ argv: ['cat'] })).delete();
    const { streams } = await stack.raw.jetstreamManager();
    const { state } = await streams.info('KV_HOLDFAST_SESSIONS', {
      subjects_filter: '$KV.*.eraser.>',
    });
    expect(state.subjects).toBeUndefined();
  });
});

describe('session.list', () => {
  it('filters, and pages from the newest, even if the last session of a page is deleted', async () => {
    const client = await stack.connect({ owner: 'lister' });
    const sessions = [];
    for (let index = 0; index < 7; index++) {
      const [argv, until] = index < 5 ? [['true'], EXIT] : [['cat']];
      sessions.unshift(
        await client.start({
          argv,
          until,
          title: `Build ${index}`,
          labels: { odd: String(index % 2) },
        }),
      );
    }
    const titles = async (filter) =>
      (await collect(client.list({ limit: 2, ...filter })))
        .map(({ title }) => title.at(-1))
        .join('');
    expect(await titles({})).toBe('6543210');
    expect(await titles({ lifecycle: 'running' })).toBe('65');
    expect(await titles({ lifecycle: ['exited', 'lost'], labels: { odd: '1' } })).toBe('31');
    expect(await titles({ titleQuery: 'ld 4', kind: 'terminal' })).toBe('4');
    expect([await titles({ kind: 'agent' }), await titles({ parentId: sessions[0].id })]).toEqual([
      '',
      '',
    ]);
    const { nextPage } = await client.call('session.list', { limit: 2 });
    await sessions[1].delete();
    expect(await titles({ page: nextPage })).toBe('43210');
  });
});
