// Each state folder that a release stored opens whole, and gives the answers that it gave then.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { connect } from 'holdfast';
import { extract } from 'tar';
import { expect, it, onTestFinished } from 'vitest';
import { toJson } from '../../src/protocol/codec.js';
import { ownScratch } from '../support/fixtures.js';
import { collect, EXIT } from '../support/sessions.js';
import { ENV, STATES, up } from './services.js';

const NAMES = readdirSync(STATES).flatMap((file) => /^(.*)\.tar\.gz$/.exec(file)?.[1] ?? []);

it.each(NAMES)('the state %s opens', async (name) => {
  const scratch = ownScratch({ env: ENV });
  mkdirSync(scratch.home);
  await extract({ file: `${STATES}${name}.tar.gz`, cwd: scratch.home });
  const { token, answers } = JSON.parse(
    readFileSync(`${STATES}${name}.json`, 'utf8'),
    (key, value) => (key === 'nextActions' ? value.sort() : value),
  );
  const { client, url } = await up(scratch);
  onTestFinished(() => client.close());

  // Methods that have been added since may be valid too, and their order means nothing.
  const known = new Set(JSON.stringify(answers).match(/\b[a-z]+\.[a-zA-Z]+(?=")/g));
  const withKnownMethods = (key, value) =>
    key === 'nextActions' ? value.filter((method) => known.has(method)).sort() : value;
  for (const { method, params, result } of answers) {
    const answer = JSON.parse(toJson(await client.call(method, params)), withKnownMethods);
    // A session that was running has gained the events of its process's end.
    if (method === 'session.events') answer.events.length = result.events.length;
    expect(answer, `${method} ${JSON.stringify(params)}`).toMatchObject(result);
  }
  const viewer = await connect({ url, token, config: '/dev/null' });
  onTestFinished(() => viewer.close());
  const sessions = await collect(viewer.list({ archiveState: 'all' }));
  expect(sessions.map(({ name, lifecycle }) => `${name} ${lifecycle}`)).toEqual([
    'agent running',
    'running lost',
    'shell exited',
    'pipes closed',
  ]);
  for (const { sessionId } of sessions) await client.call('session.delete', { sessionId });
  expect(
    (await client.start({ argv: ['true'], name: 'running', until: EXIT })).outcome.exitCode,
  ).toBe(0);
  expect(readFileSync(scratch.layout.serviceLog, 'utf8')).not.toContain('"level":"error"');
});
