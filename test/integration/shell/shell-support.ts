// Shells with start-up files of their own, for the tests of exec.
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { describeIf, describeWith } from '../../support/needs.js';

export const SHELLS = ['bash', 'zsh', 'fish', 'dash'];

export const RC_FILES = {
  bash: '.bashrc',
  zsh: '.zshrc',
  fish: '.config/fish/config.fish',
  dash: '.profile',
};

export const finished = (exitCode, output) => ({
  status: 'finished',
  exitCode,
  ...(output !== undefined && { output }),
});

/** Checks that the next exec returns the right exit code and output. */
export async function expectWorks(shell) {
  expect(await shell.exec('sh -c "echo next; exit 7"')).toMatchObject(finished(7, 'next\n'));
}

/** A new home directory with these files. Those that begin with `#!` are programs. */
export function homeWith(stack, files = {}) {
  const home = mkdtempSync(stack.scratch.path('my home-'));
  // Without this directory, fish starts a scan of the manual pages.
  for (const parent of ['.local/share', '.cache'])
    mkdirSync(`${home}/${parent}/fish/generated_completions`, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(`${home}/${name}`), { recursive: true });
    writeFileSync(`${home}/${name}`, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  return home;
}

/** An interactive shell that has read `rc`, in a new home directory. */
export async function shellWith(stack, name, rc, { files, program = name, ...params } = {}) {
  const home = homeWith(stack, { [RC_FILES[name]]: `${rc}\n`, ...files });
  const callerEnv = { HOME: home, ...params.callerEnv };
  const shell = await stack.shell(program, { profile: 'user', cwd: home, ...params, callerEnv });
  return Object.assign(shell, { home });
}

/** A suite for each shell. fish 4, which has a new line editor, is tested beside the system's. */
export function describeShells(needs, title, suite) {
  for (const name of SHELLS)
    describeWith([name, ...needs], `${title}, in ${name}`, () => suite(name, name));
  const fish4 = process.env.FISH_4 ?? '';
  describeIf(existsSync(fish4), 'fish 4, named by FISH_4', `${title}, in fish 4`, () =>
    suite('fish', fish4),
  );
}
