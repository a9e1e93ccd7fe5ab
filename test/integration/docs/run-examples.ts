// Runs the manual's `sh` and `js` blocks, and checks the output that their `prints:` comments promise.
// Commands that need a terminal, an account or another machine are in `bash` blocks, which are not run.
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { runProgram } from '../../support/fixtures.js';
import { CLI, ROOT, Scratch } from '../../support/scratch.js';
import { agentsSetting, SCRIPTED } from '../../support/scripted.js';
import { codeBlocks } from './manual.js';

const IMPORTED_PACKAGES = ['nats', 'ws', '@modelcontextprotocol', '@openclaw'];

/** A block fails at its first failing command, and must not leave its background jobs behind. */
const SHELL_PREAMBLE = `set -e; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n`;

export const runnableBlocks = (page) => codeBlocks(page, 'sh', 'js');

/** Makes `holdfast` both a command and an importable package. Returns the examples' environment. */
function install(scratch) {
  for (const directory of ['bin', 'node_modules']) mkdirSync(scratch.path(directory));
  symlinkSync(CLI, scratch.path('bin/holdfast'));
  symlinkSync(ROOT, scratch.path('node_modules/holdfast'));
  for (const name of IMPORTED_PACKAGES)
    symlinkSync(`${ROOT}node_modules/${name}`, scratch.path('node_modules', name));
  writeFileSync(`${scratch.user}/.gitconfig`, '[user]\nname = Me\nemail = me@example.com\n');
  // The scripted agent leaves these logs in its directory, where they would block a worktree's cleanup.
  mkdirSync(`${scratch.user}/.config/git`, { recursive: true });
  writeFileSync(`${scratch.user}/.config/git/ignore`, 'history-*\nreceived\n');
  return {
    ...scratch.env,
    SHELL: '/bin/sh',
    PATH: `${scratch.path('bin')}:${process.env.PATH}`,
    // The scripted agent repeats its prompt, which is why the examples' prompts are "Say: …".
    HOLDFAST_AGENTS: agentsSetting({
      qwen: { command: process.execPath, args: [SCRIPTED], skillsVariable: 'SKILLS' },
    }),
  };
}

function runBlock({ language, source }, options) {
  if (language === 'sh') return runProgram('bash', ['-c', SHELL_PREAMBLE + source], options);
  writeFileSync(`${options.cwd}/example.mjs`, source);
  return runProgram(process.execPath, ['example.mjs'], options);
}

/** Defines one test per page. The pages share an installation, and each has its own directory. */
export function testExamples(pages) {
  let scratch, env;
  beforeAll(() => {
    scratch = new Scratch();
    env = install(scratch);
  });
  afterAll(() => scratch.remove());

  it.each(pages)('%s', async (page) => {
    const cwd = mkdtempSync(`${scratch.user}/page-`);
    const promises = ({ source }) => [...source.matchAll(/prints: (.*)/g)].map(([, text]) => text);
    expect(runnableBlocks(page).flatMap(promises)).not.toEqual([]);
    for (const block of runnableBlocks(page)) {
      const { status, stdout, stderr } = await runBlock(block, { cwd, env });
      expect(status, `${block.source}\n${stdout}\n${stderr}`).toBe(0);
      // The CLI prints its notices on stderr, but a program that uses the SDK has none.
      if (block.language === 'js') expect(stderr).toBe('');
      for (const text of promises(block)) expect(stdout + stderr).toContain(text);
    }
  });
}
