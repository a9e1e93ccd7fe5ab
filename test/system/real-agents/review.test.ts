// Gives one task to two real agents, reviews and reverts, and ships the better result: once in the
// console, and once with the CLI.
import { beforeAll, expect, it } from 'vitest';
import { button, gone, pick, sees, sharedConsole, tab } from '../../support/console.js';
import { holdfast } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { giveIdentity, read } from '../../support/reviews.js';
import { git, newRepository } from '../../support/workspaces.js';
import { realAgents } from './real-stack.js';
import { SETUPS } from './setups/all.js';

const { stack, models } = realAgents(['claude', 'codex'], { presets: true });
beforeAll(() => giveIdentity(stack.scratch));

/** Both model servers get a script, so that they count alike. Returns the text that selects it. */
function scripted(commands) {
  const [marker] = Object.entries(models).map(([agentId, model]) =>
    model.script(SETUPS[agentId].shell(commands[agentId] ?? 'false'), { text: ['Done.'] }),
  );
  return marker;
}

const task = () =>
  `Add a greeting\n${scripted({ claude: 'echo helo > greeting.txt', codex: 'echo hi > greeting.txt; echo x > extra.txt' })}`;
const comment = () => `Spell it right. ${scripted({ claude: 'echo hello > greeting.txt' })}`;
const badTurn = () => `Tidy up\n${scripted({ claude: 'rm notes.txt; echo junk > junk.txt' })}`;

async function expectOnlyChosenWork({ path, head, workspaceId }) {
  const { all } = models.claude.requests.at(-1);
  expect(all).toMatch(
    /greeting\.txt:1\n> helo\nSpell it right[^]*The user reverted .*"junk\.txt", "notes\.txt"/,
  );
  expect(git(path, 'diff', '--name-status', head)).toBe('A\tgreeting.txt');
  expect(read(path, 'greeting.txt')).toBe('hello\n');
  expect(git(path, 'log', '--format=%an: %s', `${head}..`)).toBe('The User: Greet');
  expect([git(path, 'status', '--porcelain'), git(path, 'branch')]).toEqual(['', '* main']);
  expect(git(path, 'worktree', 'list').split('\n')).toHaveLength(1);
  const { sessions } = await stack.client.call('session.list', { workspaceId, kind: 'agent' });
  expect(sessions.map(({ lifecycle }) => lifecycle)).toEqual(['closed', 'closed']);
}

it('with the CLI', async () => {
  const repository = await newRepository(stack);
  const cli = async (...args) => {
    const env = { HOLDFAST_NATS_URL: stack.nats.url };
    const { status, stdout, stderr } = await holdfast(stack.scratch, args, { env });
    expect(status, stderr).toBe(0);
    return stdout;
  };
  const where = ['--worktree', '-w', repository.displayName];
  expect(
    await cli('agent', 'run', 'claude,codex', '-n', 'hi', '--mode', 'yolo', ...where, task()),
  ).toMatch(
    /^hi-claude +completed +1 +\+1 -0 +\d+s +\d.*USD.*\nhi-codex +completed +2 +\+2 -0 +\d+s +\d/m,
  );
  await cli('worktree', 'comment', 'hi-claude', 'greeting.txt:1', comment(), '--send');
  await cli('agent', 'prompt', 'hi-claude', badTurn());
  expect(await cli('agent', 'revert', 'hi-claude')).toBe('junk.txt\nnotes.txt\n');
  await cli('agent', 'prompt', 'hi-claude', scripted({ claude: 'true' }));
  await cli('worktree', 'merge', 'hi-claude', '-m', 'Greet', '--drop-others');
  await expectOnlyChosenWork(repository);
});

describeWith(['chromium'], 'in a browser', () => {
  const open = sharedConsole(stack, sharedGateway(stack));

  it('with the console', async () => {
    const repository = await newRepository(stack);
    const page = await open();
    page.setDefaultTimeout(90_000);
    const dialog = page.getByRole('dialog');
    const submit = async (name) => {
      await button(dialog, name).click();
      await gone(dialog);
    };
    await button(page, 'New agent').first().click();
    await dialog.getByLabel('Prompt').fill(task());
    await dialog.getByLabel('Agent', { exact: false }).first().selectOption('claude');
    await dialog.getByLabel('Approvals').selectOption('yolo');
    await dialog.getByLabel('Workspace').selectOption(repository.workspaceId);
    await dialog.getByRole('checkbox', { name: 'codex' }).check();
    await submit('Start');

    const [claude, codex] = ['claude', 'codex'].map((id) =>
      page.locator(`.compared[aria-label$=${id}]`),
    );
    await sees(codex, 'extra.txt');
    await sees(codex, /\d tokens/);
    await sees(claude, /\d tokens · .* USD/);
    await sees(claude, /^[\d.]+ m?s$/);
    await claude.locator('.code-row', { hasText: 'helo' }).click({ position: { x: 40, y: 8 } });
    await dialog.getByRole('textbox', { name: 'Comment' }).fill(comment());
    await submit('Add the comment');
    await sees(claude.getByRole('note'), 'Spell it right');
    await button(claude, 'Send 1 comment').click();
    await submit('Send');
    await sees(claude.locator('.code-row.added'), 'hello');

    await claude.getByRole('link').first().click();
    const agent = await stack.client.agent(page.url().split('/').at(-1));
    const runTurn = async (text) =>
      agent.wait({ turnId: await agent.prompt(text), timeoutMs: 90_000 });
    await agent.wait({ timeoutMs: 90_000 });
    await runTurn(badTurn());
    await tab(page, 'Changes');
    await button(page, 'Revert turn 3').waitFor();
    await pick(page, 'Show', 'Turn 3: Tidy up');
    await sees(page.locator('.change-summary'), '2 files');
    await button(page, 'Revert turn 3').click();
    await submit('Revert');
    await pick(page, 'Show', 'All work');
    await sees(page.locator('.change-summary'), /^1 file$/);
    await runTurn(scripted({ claude: 'true' }));

    await button(page, 'Compare').click();
    await button(claude, 'Merge').click();
    await dialog.getByLabel('Commit message').fill('Greet');
    await submit('Merge');
    await sees(claude, 'Merged into main.');
    await button(claude, 'Close and clean up').click();
    await dialog.getByRole('checkbox', { name: /throw away the work of .*codex/ }).check();
    await submit('Remove');
    await sees(codex, 'The worktree has been removed');
    await expectOnlyChosenWork(repository);
  });
});
