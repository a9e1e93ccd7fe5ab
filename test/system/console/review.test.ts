// Tests reviewing and shipping in the console's Changes tab.
import { chmodSync, existsSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { agentsSetting, received } from '../../support/agents.js';
import { button, gone, pick, sees, sharedConsole, tab, WIDTHS } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { agentWithRepository, giveIdentity, read } from '../../support/reviews.js';
import { commitAll, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);
beforeAll(() => giveIdentity(stack.scratch));

const listed = (page) =>
  expect.poll(() =>
    page
      .getByRole('treeitem')
      .evaluateAll((all) =>
        all.map((each) => each.dataset.id + (each.querySelector('.uncommitted') ? '*' : '')),
      ),
  );

async function confirm(page, name) {
  await button(page.getByRole('dialog'), name).click();
  await gone(page.getByRole('dialog'));
}

async function chooseAction(page, name) {
  await button(page, 'More for this worktree').click();
  await page.getByRole('menuitem', { name }).click();
}

describeWith(['chromium'], 'the Changes tab', () => {
  const open = sharedConsole(stack, gateway);
  async function changesOf({ agent }, options) {
    const page = await open({ session: agent, ...options });
    await tab(page, 'Changes');
    return page;
  }

  describe.each(Object.entries(WIDTHS))('at a %s', (_, width) => {
    it('shows what is new and uncommitted, keeps comments, and undoes a revert', async () => {
      const made = await agentWithRepository(stack);
      await made.run('echo a > a; git add a; git commit -qm a; echo 2 > notes.txt');
      const page = await changesOf(made, width);
      await listed(page).toEqual(['a', 'notes.txt*']);
      await tab(page, 'Conversation');
      await expect.poll(async () => (await made.review()).reviewedId).toBeDefined();
      await made.run('echo b > b');
      await tab(page, 'Changes');
      await pick(page, 'Show', 'New since you last looked');
      await listed(page).toEqual(['b*']);
      await pick(page, 'Show', 'Uncommitted');
      await listed(page).toEqual(['b*', 'notes.txt*']);

      await button(page, 'Revert turn 2').click();
      await confirm(page, 'Revert');
      await listed(page).toEqual(['notes.txt*']);
      await button(page, 'Undo the revert').click();
      await listed(page).toEqual(['b*', 'notes.txt*']);

      await page.getByRole('treeitem', { name: 'notes.txt' }).click();
      await button(page, 'Comment on a line').click();
      await page.getByLabel('Line', { exact: true }).fill('2');
      await page.getByRole('textbox', { name: 'Comment' }).fill('<b>Keep</b> this');
      await confirm(page, 'Add the comment');
      await page.reload();
      await sees(page.locator('.code-row.removed + .comment'), '<b>Keep</b> this');
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(
        width.viewport.width,
      );
      await button(page, 'Send 1 comment').click();
      await confirm(page, 'Send');
      await expect
        .poll(() => received(made.agent, 'session/prompt').at(-1).params.prompt[0].text)
        .toMatch(/notes\.txt:2 \(a line that you removed\)\n> two\n<b>Keep<\/b> this$/);
    });
  });

  it("answers git's question in place, offers to resolve a conflict, and discards", async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    await made.run('echo agent > notes.txt');
    commitAll(path, { 'notes.txt': 'user\n' });
    writeFiles(path, {
      '.git/hooks/pre-commit': '#!/bin/sh\nprintf "Ticket: "; read ticket </dev/tty\n',
    });
    chmodSync(`${path}/.git/hooks/pre-commit`, 0o755);
    const page = await changesOf(made);
    await button(page, 'Merge').click();
    await confirm(page, 'Merge');
    const status = page.locator('.ship-status');
    await sees(status, 'Ticket:');
    await page.reload();
    await status.getByRole('textbox').fill('7');
    await page.keyboard.press('Enter');
    await sees(status, 'The work conflicts with main in "notes.txt"');
    await button(status, 'Have the agent resolve it').click();
    await expect.poll(() => received(made.agent, 'session/prompt')).toHaveLength(2);
    await made.agent.wait();

    await chooseAction(page, 'Remove the worktree');
    await sees(page.getByRole('dialog'), 'has commits that no other branch');
    expect(await button(page.getByRole('dialog'), 'Remove').count()).toBe(0);
    await page.getByLabel('Throw its work away').check();
    await confirm(page, 'Remove');
    await sees(page, 'The worktree has been removed');
    expect([existsSync(made.path), read(path, 'notes.txt')]).toEqual([false, 'user\n']);
  });

  it('lets a viewer choose a turn, and offers nothing that changes the worktree', async () => {
    const made = await agentWithRepository(stack);
    await made.run('echo a > a');
    await made.run('echo b > b');
    const page = await changesOf(made, { login: { role: 'viewer' } });
    await button(page, 'Show: All work').click();
    await page.getByRole('menuitemradio', { name: 'Turn 1' }).click();
    await listed(page).toEqual(['a*']);
    expect(await button(page, /Merge|Revert|Comment|More for/).count()).toBe(0);
  });
});
