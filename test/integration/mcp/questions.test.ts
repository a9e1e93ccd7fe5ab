// When a program that asks for input ends the `wait` tool.
import { expect, it } from 'vitest';
import { INPUT, match } from '../../support/sessions.js';
import { sharedProjects } from './projects.js';

const { stack, newProject } = sharedProjects({ http: false });

/** `asks` and `answer` bypass the MCP server, so that it learns nothing from them. */
async function setUp() {
  const { connect, gate, open } = newProject('stdio');
  const { call } = await connect();
  const shell = async () => stack.client.session((await call('list')).sessions[0].sessionId);
  return {
    call,
    gate,
    open,
    asks: async () => expect((await (await shell()).wait(INPUT)).kind).toBe('condition_met'),
    answer: async () => (await shell()).write({ text: 'yes', enter: true }),
  };
}

it.each(['before', 'during'])(
  'a question with no output that comes %s a wait ends it, and so does the end of the command',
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

it.each(['read', 'screen'])(
  'a question ends a wait unless %s has already shown it',
  async (tool) => {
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
  },
);

it('a wait skips a question that was already reported, and ends at the next', async () => {
  const { call, answer } = await setUp();
  await call('exec', { command: `read a; read -p 'Overwrite? ' b` });
  const waiting = call('wait', { until: [match('never')] });
  await answer();
  expect(await waiting).toMatchObject({
    timedOut: false,
    sessions: [{ output: expect.stringContaining('Overwrite? ') }],
  });
});
