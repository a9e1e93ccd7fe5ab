// Tests the web console in Chromium with each real agent.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { asked, ended, newAgent, turn } from '../../support/agents.js';
import { button, gone, sees, sharedConsole } from '../../support/console.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { realAgents } from './real-stack.js';
import { SETUPS } from './setups/all.js';
import { sharedAgent } from './shared-agent.js';

describeWith(['chromium'], 'the console', () => {
  const { stack, models } = realAgents(Object.keys(SETUPS), { presets: true });
  const open = sharedConsole(stack, sharedGateway(stack));

  describe.each(Object.keys(SETUPS))('with %s', (agentId) => {
    const [setup, model] = [SETUPS[agentId], models[agentId]];
    const script = (...replies) => model.script(...replies.flat());
    const itUnless = (gap) => it.skipIf(setup.gaps[gap]);
    const agent = sharedAgent(() => newAgent(stack, { agentId }));

    async function setApproval(approvalMode, planMode = false) {
      const expectedRevision = (await agent.refresh()).approvalRevision;
      await agent.call('agent.setApproval', { approvalMode, planMode, expectedRevision });
    }

    /** The card disappears once the answer is stored. Until then a wait would return the same action. */
    async function answerWith(page, name, turnId) {
      await button(page.locator('.approval'), name).click();
      await gone(page.locator('.approval'));
      await ended(agent, turnId, 'completed');
    }

    itUnless('diffs')('approves an overwrite, with its removed and added lines', async () => {
      const path = `${agent.facts.cwd}/poem.txt`;
      writeFileSync(path, 'one\ntwo\nthree\n');
      const turnId = await agent.prompt(
        script(setup.read(path), setup.write(path, 'one\n2\nthree\n')),
      );
      const first = await asked(agent, turnId);
      // An agent with no tool for reading uses a command.
      if (first.kind === 'execute') await agent.respond(first.actionId, 'allow');
      const page = await open({ session: agent });
      const changesIn = (within) =>
        expect.poll(() => page.locator(`${within} .diff :is(.removed, .added)`).allTextContents());
      await changesIn('.approval').toEqual(['-two\n', '+2\n']);
      await sees(page.locator('.approval'), /^poem\.txt$/);
      expect(readFileSync(path, 'utf8')).toBe('one\ntwo\nthree\n');
      await answerWith(page, 'Approve', turnId);
      expect(readFileSync(path, 'utf8')).toBe('one\n2\nthree\n');
      await changesIn('.tool').toEqual(['-two\n', '+2\n']);
    });

    itUnless('questions')('answers a question by a choice, and by free text', async () => {
      await setApproval('default', setup.asksOnlyInPlanMode);
      const page = await open({ session: agent });
      const question = page.getByRole('group', { name: 'Which colour?' });
      const answers = {
        Green: () => question.getByRole('radio', { name: 'Green' }).check(),
        ultraviolet: () => question.getByLabel('Something else').fill('ultraviolet'),
      };
      for (const [answer, enter] of Object.entries(answers)) {
        const turnId = await agent.prompt(script(setup.ask('Which colour?', ['Red', 'Green'])));
        await asked(agent, turnId);
        await enter();
        await answerWith(page, 'Answer', turnId);
        const result = model.requests.at(-1).messages.findLast(({ role }) => role === 'tool');
        expect(result.text).toContain(answer);
        await sees(page.locator('.reply'), `Which colour? ${answer}`);
      }
    });

    itUnless('todos')('shows its to-do list', async () => {
      await setApproval('default');
      const page = await open({ session: agent });
      const todos = [
        { text: 'Read the code', status: 'completed' },
        { text: 'Fix the bug', status: 'in_progress' },
        { text: 'Run the tests', status: 'pending' },
      ];
      await turn(agent, script(setup.todos(todos)));
      const items = page.getByRole('group', { name: 'To-do list' }).getByRole('listitem');
      await expect
        .poll(() =>
          items.evaluateAll((all) =>
            all.map((each) => `${each.firstChild.ariaLabel}: ${each.textContent}`),
          ),
        )
        .toEqual(['Done: Read the code', 'In progress: Fix the bug', 'To do: Run the tests']);
    });
  });
});
