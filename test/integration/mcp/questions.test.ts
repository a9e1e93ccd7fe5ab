// When a program's question wakes the tool `wait`.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { mcpClient } from '../../support/mcp-client.js';
import { match } from '../../support/sessions.js';

/** `asks` and `answer` go round the MCP server, which so learns nothing from them. */
async function setUp() {
  const scratch = ownScratch();
  const { call } = await mcpClient(scratch);
  const beside = async (command, ...args) => {
    const [{ sessionId }] = (await call('list')).sessions;
    expect((await holdfast(scratch, [command, sessionId, ...args])).status).toBe(0);
  };
  return {
    call,
    gate: (name) => `until [ -e ${scratch.path(name)} ]; do sleep 0.05; done`,
    open: (name) => writeFileSync(scratch.path(name), ''),
    asks: () => beside('wait', '--input'),
    answer: () => beside('send', 'yes'),
  };
}

it.each(['before', 'during'])(
  'a silent question that comes %s a wait ends it, and so does the end of the command',
  async (when) => {
    const { call, gate, open, asks } = await setUp();
    const until = [match('Listening')];
    await call('exec', {
      command: `echo Listening; ${gate('ask')}; read x; ${gate('end')}; false`,
      until,
    });
    await call('monitor', { condition: { kind: 'path_exists', path: 'never' } });
    const early = when === 'during' && call('wait', { until });
    open('ask');
    await asks();
    expect(await (early || call('wait', { until }))).toMatchObject({
      timedOut: false,
      sessions: [{ state: 'needs_input' }],
    });
    expect(await call('wait', { until, timeoutMs: 100 })).toMatchObject({
      timedOut: true,
      text: expect.stringContaining('an earlier call returned'),
    });
    await call('send', { enter: true, timeoutMs: 0 });
    open('end');
    expect(await call('wait', { until })).toMatchObject({
      timedOut: false,
      sessions: [{ state: 'prompt' }],
    });
  },
);

it.each(['read', 'screen'])('a question is news unless %s has shown it', async (tool) => {
  const { call, gate, open, asks, answer } = await setUp();
  const until = [match('never')];
  const shows = (state) => expect.poll(async () => (await call(tool)).state).toBe(state);
  await call('exec', { command: `read -s a; ${gate('b')}; read -s b; ${gate('c')}; read -s c` });
  await answer();
  await shows('busy');
  open('b');
  await asks();
  expect((await call('wait', { until })).timedOut).toBe(false);

  await answer();
  await shows('busy');
  open('c');
  await shows('needs_input');
  expect((await call('wait', { until, timeoutMs: 100 })).timedOut).toBe(true);
});

it('a wait goes past a question that is known, and ends at the next', async () => {
  const { call, answer } = await setUp();
  await call('exec', { command: `read a; read -p 'Overwrite? ' b` });
  const waiting = call('wait', { until: [match('never')] });
  await answer();
  expect(await waiting).toMatchObject({
    timedOut: false,
    sessions: [{ output: expect.stringContaining('Overwrite? ') }],
  });
});
