import { existsSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { failsWith, INPUT, match, PROMPT, reached } from '../../support/sessions.js';
import { describeShells, expectWorks, finished, shellWith } from './shell-support.js';

const stack = sharedStack();

const VI = { bash: 'set -o vi', zsh: 'bindkey -v', fish: 'fish_vi_key_bindings', dash: '' };

const LEAVE_NOTHING = [
  ['arrow_up', 'arrow_down'],
  ['escape'],
  ['tab'],
  ['a', 'b', 'ctrl+w'],
  ['a', 'backspace', 'backspace'],
  ['space', 'arrow_left'],
  ['ctrl+l'],
  ['ctrl+x'],
  ['ctrl+v'],
];

// This suite is first because it restarts the supervisor, which is quicker with few sessions.
describeWith(['bash', 'zsh'], 'the line at the prompt', () => {
  it('is saved and restored if zsh itself has filled it', async () => {
    const shell = await shellWith(stack, 'zsh', '');
    await shell.exec("print -z 'echo suggested >made'");
    await expectWorks(shell);
    await reached(shell, PROMPT);
    await shell.write({ enter: true, until: PROMPT });
    expect(await shell.exec('cat made')).toMatchObject(finished(0, 'suggested\n'));
  });

  it('accepts a command after a failed history expansion, which bash follows with no prompt hook', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    await shell.write({ text: '!missing', enter: true, until: match('event not found') });
    await expectWorks(shell);
  });

  it('reports that the line editor is asking a question of its own', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    await shell.write({ keys: ['tab', 'tab'], until: match('possibilities') });
    await failsWith(shell.exec('true'), 'terminal_busy', 'editor does not answer');
    await shell.write('n');
    await expectWorks(shell);
  });

  it('is checked again after a restart of the supervisor', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    await shell.write('abc');
    await stack.restartSupervisor();
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+w'] });
    await expectWorks(shell);
  });

  it('is not joined to a nested command', async () => {
    const shell = await shellWith(stack, 'bash', '');
    await shell.exec('bash --norc -i');
    await shell.write({ text: 'touch joined', until: { kind: 'screen', pattern: 'touch joined' } });
    await failsWith(shell.exec({ command: 'true', nested: true }), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+u'] });
    await shell.exec({ command: 'true', nested: true });
    await shell.write({ keys: [...'touch', 'space', ...'joined'] });
    expect(await shell.exec({ command: 'echo inner', nested: true })).toMatchObject(
      finished(0, 'inner\n'),
    );
    expect(existsSync(`${shell.home}/joined`)).toBe(false);
  });
});

describeShells([], 'the line at the prompt', (name, program) => {
  async function open(rc = '', params) {
    const shell = await shellWith(stack, name, rc, { program, until: PROMPT, ...params });
    // The prompt is marked a moment before the editor takes the terminal, and asks for bracketed pastes.
    if (name !== 'dash' && !params)
      await expect.poll(async () => (await shell.screen()).modes.bracketedPaste).toBe(true);
    return shell;
  }

  it('accepts a command after keys that leave nothing on it', async () => {
    const shell = await open();
    await shell.write({ text: 'true', enter: true, until: PROMPT });
    for (const keys of LEAVE_NOTHING) {
      // fish 4 queries its terminal at each prompt, and an Esc would garble the reply.
      await shell.wait({ kind: 'quiet', durationMs: 100 });
      await shell.write({ keys });
      await expectWorks(shell).catch((error) => expect.fail(`${keys}: ${error.message}`));
      await reached(shell, PROMPT);
    }
  });

  it.each(['', VI[name]])('keeps half a line as it is, with "%s"', async (rc) => {
    const shell = await open(rc);
    await shell.write('echo $((6');
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: Array(4).fill('backspace') });
    await shell.write({ text: 'whole >made', enter: true, until: PROMPT });
    expect(await shell.exec('cat made')).toMatchObject(finished(0, 'whole\n'));
  });

  it('does not append a command to keys that a program in raw mode left unread', async () => {
    const shell = await open();
    const { commandId } = await shell.exec({
      command: `sh -c 'stty raw -echo; echo begun; until [ -e go ]; do sleep 0.02; done; stty sane'`,
      until: match('begun'),
    });
    await shell.write('touch joined');
    writeFileSync(`${shell.home}/go`, '');
    await shell.exec({ commandId });
    await expectWorks(shell);
    expect(existsSync(`${shell.home}/joined`)).toBe(false);
  });

  it('keeps an unfinished command that was typed ahead', async () => {
    const shell = await open();
    const { commandId } = await shell.exec({
      command: `sh -c 'echo begun; until [ -e go ]; do sleep 0.02; done'`,
      until: match('begun'),
    });
    await shell.write("echo 'one\n");
    writeFileSync(`${shell.home}/go`, '');
    await shell.exec({ commandId });
    await shell.wait({ kind: 'quiet', durationMs: 200 });
    if (name === 'fish') await expectWorks(shell);
    else await failsWith(shell.exec('true'), 'terminal_busy', 'the rest of a typed command');
    await shell.write({ text: "two' >made", enter: true, until: PROMPT });
    expect(await shell.exec('cat made')).toMatchObject(finished(0, 'one\ntwo\n'));
  });

  it('accepts a command after a one-key answer to a start-up file', async () => {
    const ask = {
      bash: 'read -n1 -p "Update? " answer',
      zsh: 'read -k1 "answer?Update? "',
      fish: 'read -g -n1 -P "Update? " answer',
      dash: 'stty -icanon; answer=$(dd bs=1 count=1 2>/dev/null); stty icanon',
    }[name];
    const shell = await open(ask, { until: INPUT });
    await failsWith(shell.exec('true'), 'terminal_busy', 'start-up files are');
    await shell.write({ text: 'n', until: PROMPT });
    expect(await shell.exec('echo $answer')).toMatchObject(finished(0, 'n\n'));
  });

  if (name === 'bash' || name === 'zsh') {
    it('types nothing into a start-up file that asks through the line editor', async () => {
      const shell = await open(name === 'bash' ? 'read -e answer' : 'vared -c answer', {
        until: INPUT,
      });
      await failsWith(shell.exec('true'), 'terminal_busy', 'start-up files are');
      await shell.write({ text: 'yes', enter: true });
      expect(await shell.exec('echo $answer')).toMatchObject(finished(0, 'yes\n'));
    });
  }

  if (name === 'dash') {
    it('does not append a command to what Ctrl-D has passed to the shell', async () => {
      const shell = await open();
      await shell.write('touch joined\x04');
      await expectWorks(shell);
      expect(existsSync(`${shell.home}/joined`)).toBe(false);
    });

    it('uses the keys that stty has set', async () => {
      const shell = await open('stty kill ^X rprnt ^T');
      await shell.write({ keys: ['arrow_up'] });
      await expectWorks(shell);
      await reached(shell, PROMPT);
      await shell.write({ keys: ['a', 'ctrl+u'] });
      await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    });
    return;
  }

  it('does not mistake a recalled line, or what Ctrl-U left after the cursor, for an empty line', async () => {
    const shell = await open(name === 'zsh' ? "bindkey -e '^U' backward-kill-line" : '');
    await shell.write({ text: 'echo once >>runs', enter: true, until: PROMPT });
    await shell.write({ keys: ['arrow_up'] });
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+a', 'ctrl+u'] });
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+k'] });
    expect(await shell.exec('cat runs')).toMatchObject(finished(0, 'once\n'));
  });

  it('leaves a killed line for Ctrl-Y', async () => {
    const shell = await open(name === 'zsh' ? 'bindkey -e' : '');
    await shell.write('echo back >made');
    await shell.write({ keys: ['ctrl+u'] });
    await expectWorks(shell);
    await reached(shell, PROMPT);
    await shell.write({ keys: ['ctrl+y'], enter: true, until: PROMPT });
    expect(await shell.exec('cat made')).toMatchObject(finished(0, 'back\n'));
  });

  it('accepts a command after a pasted line end that was erased', async () => {
    const shell = await open();
    await shell.write({ paste: 'touch joined\nx' });
    await failsWith(shell.exec('true'), 'terminal_busy', 'the rest of a typed command');
    await shell.write({ keys: Array(14).fill('backspace') });
    await expectWorks(shell);
    expect(existsSync(`${shell.home}/joined`)).toBe(false);
  });

  it('gives each of several pasted commands its own exit code', async () => {
    const shell = await open();
    await shell.write({ paste: 'sh -c "exit 3"\nsh -c "exit 4"', enter: true, until: PROMPT });
    const { commands } = await shell.call('terminal.inspect', {});
    expect(commands.map(({ command, exitCode }) => [command, exitCode])).toEqual(
      // The others run a paste as one command.
      name === 'bash'
        ? [
            ['sh -c "exit 3"', 3],
            ['sh -c "exit 4"', 4],
          ]
        : [['sh -c "exit 3"\nsh -c "exit 4"', 4]],
    );
  });

  it('is checked on the screen in a shell that has no hooks yet', async () => {
    const flags = { bash: '--norc', zsh: '-f', fish: '--no-config' }[name];
    const shell = await open();
    await shell.exec(`exec ${program} ${flags}`);
    await reached(shell, PROMPT);
    await shell.write({ text: 'touch joined', until: { kind: 'screen', pattern: 'touch joined' } });
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+w', 'ctrl+w', 'escape'] });
    await expect.poll(async () => (await shell.screen()).text).not.toContain('touch');
    await expectWorks(shell);
    expect(existsSync(`${shell.home}/joined`)).toBe(false);
  });
});
