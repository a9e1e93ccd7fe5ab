// Tests the console's agent page.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  agentsSetting,
  ended,
  newAgent,
  open as openGate,
  own,
  received,
  script,
  shell,
  turn,
} from '../../support/agents.js';
import {
  button,
  gone,
  pick,
  sees,
  send,
  sharedConsole,
  shows,
  tab,
  transcriptOf,
} from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { newRepository } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

describeWith(['chromium'], 'an agent in the console', () => {
  const open = sharedConsole(stack, gateway);

  it('streams Markdown, with thoughts folded, and tools with their diffs and output', async () => {
    const edit = {
      tool: 'edit',
      unasked: true,
      kind: 'edit',
      input: { path: 'a.txt', old_string: 'same\nold\n', new_string: 'same\nnew\n' },
    };
    const steps = [
      ...[
        { think: 'Let me see.' },
        { say: '## Plan\n\n- **bo' },
        { gate: 'one' },
        { say: 'ld** step\n\n| a |\n|---|\n| b |' },
        edit,
      ],
      ...[
        shell('make', {
          progress: ['half way'],
          hold: 'two',
          output: `${'.'.repeat(5000)}the end`,
        }),
        { usage: 250 },
      ],
    ];
    const agent = await newAgent(stack, { env: { SCRIPTS: JSON.stringify({ Begin: steps }) } });
    const page = await open({ session: agent });
    const transcript = transcriptOf(page);
    await sees(page, 'No turns yet');
    await send(page, 'Begin');
    await transcript.getByRole('heading', { name: 'Plan' }).waitFor();
    await sees(page.locator('.session-head'), 'Working');
    expect(await transcript.innerText()).not.toContain('Let me see');
    await button(page, 'Thought').click();
    await sees(transcript, 'Let me see.');
    openGate(agent, 'one');
    await transcript.getByRole('cell', { name: 'b' }).waitFor();
    expect(await transcript.locator('li strong').textContent()).toBe('bold');
    await expect
      .poll(() => transcript.locator('.diff .code-row').allTextContents())
      .toEqual(['@@ -1,2 +1,2 @@\n', ' same\n', '-old\n', '+new\n']);
    await button(transcript, 'Approve').click();
    await sees(transcript, 'half way');
    await sees(page.locator('.session-head'), 'Running a tool');
    openGate(agent, 'two');
    await button(page, 'shell make Done').click();
    await sees(transcript, /\.{5000}the end/);
    await sees(page, '25% of context');
  });

  it('queues follow-ups, cancels a turn, and resumes the queue', async () => {
    const agent = await newAgent(stack, { text: script({ say: 'Busy' }, { gate: 'never' }) });
    const page = await open({ session: agent });
    const queue = page.getByRole('group', { name: 'Queued follow-ups' });
    await sees(page.locator('.markdown'), 'Busy');
    await send(page, 'Dropped');
    await send(page, 'Draft');
    await button(queue.locator('li', { hasText: 'Dropped' }), 'Withdraw').click();
    await gone(queue.getByText('Dropped'));
    await button(queue, 'Edit').click();
    await queue.getByRole('textbox').fill('Final');
    await button(page, 'Save').click();
    await gone(queue.getByRole('textbox'));
    await button(page, 'Cancel turn').click();
    await sees(page, 'The turn was cancelled');
    await ended(agent, agent.turnId, 'cancelled');
    await button(queue, 'Resume').click();
    await expect.poll(() => page.locator('.markdown').allTextContents()).toEqual(['Busy', 'Final']);
    await gone(queue);
  });

  it('changes the model and the mode, and sends attachments', async () => {
    const agent = await newAgent(stack);
    await turn(agent, 'Hello');
    const page = await open({ session: agent });
    await pick(page, 'Model', 'LARGE');
    await pick(page, 'Approvals', 'Allow everything');
    await expect
      .poll(() => agent.refresh())
      .toMatchObject({ approvalMode: 'yolo', modelSelection: { modelId: 'large' } });
    const picker = page.locator('input[type=file]');
    await picker.setInputFiles({
      name: 'a.bin',
      mimeType: 'application/octet-stream',
      buffer: Buffer.of(255),
    });
    await sees(page, 'a.bin is neither Unicode text nor an image');
    const image = Buffer.alloc(300_000, 7);
    await picker.setInputFiles([
      { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('Buy milk') },
      { name: 'shot.png', mimeType: 'image/png', buffer: image },
    ]);
    await button(page, 'Remove shot.png').waitFor();
    await send(page, script({ report: 'model' }));
    await sees(page.locator('.markdown'), 'large');
    await sees(page.locator('.prompt'), 'notes.txt');
    const { prompt } = received(agent, 'session/prompt').at(-1).params;
    expect(JSON.stringify(prompt)).toContain('Buy milk');
    expect(prompt.at(-1).data === image.toString('base64')).toBe(true);
  });

  it("shows its worktree's diff, its files and its tasks, and its children's approvals", async () => {
    const workspace = await newRepository(stack, {
      'notes.txt': 'one\ntwo\n',
      'src/deep.txt': 'Down here',
    });
    const agent = await workspace.agent({
      worktree: {},
      permissionRules: { allow: ['mcp__holdfast', 'Bash(sleep *)'] },
    });
    await turn(
      agent,
      script(
        { sh: 'echo three >> notes.txt' },
        own('start', { session: 'web', command: 'sleep 600' }),
        own('agent_start', { session: 'helper', prompt: script(shell('deploy')) }),
      ),
    );
    const page = await open({ session: agent });
    await sees(page.locator('.need'), '$ deploy');
    await button(page, 'Deny').click();
    await gone(page.locator('.need'));
    await tab(page, 'Changes');
    await expect.poll(() => page.locator('.diff .added').allTextContents()).toEqual(['+three\n']);
    await tab(page, 'Files');
    await page.getByRole('treeitem', { name: 'src' }).click();
    await page.getByRole('treeitem', { name: 'deep.txt' }).click();
    await sees(page, 'Down here');
    await page
      .locator('input[type=file]')
      .setInputFiles({ name: 'né w.txt', mimeType: 'text/plain', buffer: Buffer.from('Up') });
    await page.getByRole('treeitem', { name: 'né w.txt' }).waitFor();
    expect(readFileSync(`${agent.facts.cwd}/src/né w.txt`, 'utf8')).toBe('Up');
    await tab(page, 'Tasks');
    const task = page.locator('main li', { hasText: 'web: sleep 600' });
    await button(task, 'Cancel').click();
    await sees(task, 'Cancelled');
    await task.getByRole('link').click();
    await sees(page, 'It has ended');
    await shows(page, /^$/);
  });
});
