// The tools' directories and variables for an agent that Holdfast hosts, whose rules judge each call.
import { expect, it } from 'vitest';
import { agentsSetting, asked, newAgent, own, script, turn } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { EXIT } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const exec = (command, more) => own('exec', { command, ...more });

it('passes directory and variables to a start and to a replacement, with no approval for those', async () => {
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

it("judges exec's cwd as a cd, and shows it to the person who is asked", async () => {
  const agent = await newAgent(stack, { permissionRules: { allow: ['Bash(pwd)'] } });
  await agent.prompt(script(exec('pwd'), exec('pwd', { cwd: "/it's" })));
  expect((await asked(agent)).command).toBe(`cd '/it'\\''s' && pwd`);
});

it('tells it of a task that has died', async () => {
  const agent = await newAgent(stack, { approvalMode: 'yolo' });
  await turn(agent, script(own('start', { session: 'web', command: 'read x; exit 3' })));
  const [{ taskId }] = (await agent.call('task.list', {})).tasks;
  await (await stack.client.session(taskId)).write({ enter: true, until: EXIT });
  expect((await turn(agent, script(exec('true')))).text).toContain(
    'meanwhile, web: ended with exit code 3',
  );
});
