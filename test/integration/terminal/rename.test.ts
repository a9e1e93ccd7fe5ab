// `session.rename` with a name, on one node. Names in a fleet are in system/fleet/names.test.ts.
import { readdirSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { dataOf, EXIT, failsWith } from '../../support/sessions.js';

const stack = sharedStack();
const running = (name, params) => stack.sh('sleep 600', { name, ...params });
const idOf = async (name) => (await stack.client.session(name)).id;

it('changes the name that calls use, and frees the old one', async () => {
  const session = await running('old');
  expect(await session.rename('new')).toMatchObject({ name: 'new', title: 'new' });
  expect(await idOf('new')).toBe(session.id);
  await failsWith(idOf('old'), 'session_not_found');
  await failsWith(running('new'), 'name_taken');
  await failsWith((await running('old')).rename('new'), 'name_taken');
  await failsWith(session.rename(session.id), 'invalid_request');
  await failsWith(session.call('session.rename', {}), 'invalid_request');
  await session.rename('new');
  expect(await dataOf(session, 'renamed')).toEqual([
    { title: 'new', name: 'new', previousName: 'old' },
  ]);
  expect(await (await running('titled', { title: 'Mine' })).rename('still')).toMatchObject({
    title: 'Mine',
  });
});

it('repeats a call by the old name on the same session', async () => {
  const { id } = await running('first');
  const params = { sessionId: 'first', name: 'second', idempotencyKey: 'once' };
  await stack.client.call('session.rename', params);
  const newer = await running('first');
  expect(await stack.client.call('session.rename', params)).toMatchObject({
    replayed: true,
    session: { sessionId: id, name: 'second' },
  });
  expect(await idOf('first')).toBe(newer.id);
});

it('gives a name to exactly one of the renames and starts that race for it', async () => {
  const sessions = await Promise.all([running(), running(), running()]);
  const results = await Promise.allSettled([
    ...sessions.map((each) => each.rename('prize')),
    running('prize'),
  ]);
  expect(results.map(({ reason }) => reason?.code ?? 'won').sort()).toEqual([
    ...Array(3).fill('name_taken'),
    'won',
  ]);
});

it('takes a name from a newer finished session, and keeps it when finished and after a restart', async () => {
  const older = await running();
  await stack.sh('true', { name: 'job', until: EXIT });
  await older.rename('job');
  await failsWith(running('job'), 'name_taken');
  await older.close();
  await stack.restartSupervisor();
  expect(await idOf('job')).toBe(older.id);
  const { sessions } = await stack.client.call('session.list', { namePrefix: 'jo' });
  expect(sessions.map(({ sessionId }) => sessionId)).toEqual([older.id]);
  const { id } = await running('job');
  expect(await idOf('job')).toBe(id);
});

it('keeps the new name for a session whose journal is damaged', async () => {
  const own = await ownStack();
  const session = await own.sh('sleep 600', { name: 'before' });
  await session.rename('after');
  await own.killSupervisor();
  const directory = own.directoryOf(session);
  for (const file of readdirSync(directory).filter((name) => name.startsWith('journal')))
    writeFileSync(`${directory}/${file}`, 'garbage');
  await own.startSupervisor();
  expect((await own.client.session('after')).facts).toMatchObject({ lostReason: 'state_corrupt' });
  await failsWith(own.client.session('before'), 'session_not_found');
});
