// What the agent tools report about the agent that they started.
import { expect, it } from 'vitest';
import { EVERYTHING, plan, SETUP_FORM, write } from '../cli/conversation-steps.js';
import { agentsSetting, own, script } from '../../support/scripted.js';
import { sharedProjects } from './projects.js';

const { cli, newProject } = sharedProjects({ http: false, settings: { AGENTS: agentsSetting() } });

it('reports pending actions, and then everything that the agent sent, exactly once', async () => {
  const { call } = await newProject('stdio').connect();
  const session = 'helper';
  const prompt = script(write('a.txt', 'new\n'), SETUP_FORM, plan('# Do it'), ...EVERYTHING);
  const editing = await call('agent_start', { session, prompt });
  const respondWith = async (verb, ...args) => {
    await cli(`agent ${verb}`, editing.sessionId, ...args);
    return call('agent_wait', { session });
  };
  expect(editing.text).toMatch(/^\[it asks to use write_file\]\n--- [^]*\n\+new\n\[a person must/);

  const asking = await respondWith('approve');
  expect(asking.approvals).toMatchObject([{ type: 'question' }]);
  expect(asking.text).toContain('- Set the service up\n- Database (Postgres | SQLite)\n');
  expect((await respondWith('deny')).text).toContain('[it proposes a plan]\n# Do it\n');

  const done = await respondWith('approve');
  expect(done).toMatchObject({ stopReason: 'max_tokens', usage: { totalTokens: 1500 } });
  expect(done.text.split('\n')).toEqual([
    'half of an answer',
    '[warning: Low on credit]',
    ...['[its command "make" had exit code 2]', 'no rule to make'],
    expect.stringMatching(/^\[image: image\/png, 7 bytes; "holdfast agent output /),
    '[link: Guide, https://example.com/guide]',
    ...['[its plan]', '# Steps', '1. Fix it'],
    ...['[its to-do list]', '[x] Read', '[>] Build', '[ ] Ship'],
    '[1,500 tokens (1,200 in, 300 out), 0.02 USD]',
    '[helper: cut short. The answer was cut off at the token limit.]',
  ]);
  expect((await call('agent_wait', { session })).text.split('\n')).toHaveLength(2);
  expect((await call('list')).text).toContain('last turn was cut short');
});

it('reports the same to a hosted agent about its child', async () => {
  const start = own('agent_start', {
    session: 'helper',
    agent: 'scripted',
    prompt: script(...EVERYTHING),
  });
  const { stdout } = await cli('agent run', 'scripted', '--mode', 'yolo', script(start));
  expect(stdout).toMatch(/Low on credit[^]*\[>\] Build[^]*\[helper: cut short/);
});
