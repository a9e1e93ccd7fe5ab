// Directory and environment inheritance for a hosted agent, whose rules apply to each tool call.
import { expect, it } from 'vitest';
import { agentsSetting, asked, newAgent, own, script, turn } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { EXIT } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const exec = (command, more) => own('exec', { command, ...more });

it('passes the directory and environment to a new session and a replacement, with no extra approval', async () => {
  const allow = ['mkdir *', 'cd *', 'export *', 'pwd', 'printenv *', 'exec false'].map(
    (each) => `Bash(${each})`,
  );
  const agent = await newAgent(stack, { permissionRules: { allow } });
  const { text } = await turn(
    agent,
    script(
      exec('mkdir sub && cd sub && export WORD=kept'),
      own('start', { session: 'job', command: 'pwd; printenv WORD', until: [EXIT] }),
      exec('pwd', { cwd: '..' }),
      own('signal', { signal: 'kill' }),
      exec('exec false'),
      exec('pwd; printenv WORD'),
    ),
  );
  const { cwd } = agent.facts;
  expect(text.split(`\n${cwd}/sub\nkept\n`)).toHaveLength(3);
  expect(text).toContain(`\n${cwd}\n`);
  expect(text).toContain('nothing is running');
  expect(text).toContain('This one has its directory and exported variables');
});

it("checks exec's cwd as a cd command, and shows it in the approval", async () => {
  const agent = await newAgent(stack, { permissionRules: { allow: ['Bash(pwd)'] } });
  await agent.prompt(script(exec('pwd'), exec('pwd', { cwd: "/it's" })));
  expect((await asked(agent)).command).toBe(`cd '/it'\\''s' && pwd`);
});

it('tells the agent when one of its tasks has exited', async () => {
  const agent = await newAgent(stack, { approvalMode: 'yolo' });
  await turn(agent, script(own('start', { session: 'web', command: 'read x; exit 3' })));
  const [{ taskId }] = (await agent.call('task.list', {})).tasks;
  await (await stack.client.session(taskId)).write({ enter: true, until: EXIT });
  expect((await turn(agent, script(exec('true')))).text).toContain(
    'meanwhile, web: ended with exit code 3',
  );
});
