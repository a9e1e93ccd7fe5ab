// Checks the shell-line parser against real shells: a line that a rule allows runs nothing else.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { decide } from '../../../src/agent/policy/decide.js';
import { findProgram } from '../../../src/system/find-program.js';
import { ownScratch } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';

const POLICY = {
  mode: 'default',
  planMode: false,
  rules: { allow: ['Bash(git *)'], ask: [], deny: [] },
};
const isAllowed = (command) =>
  decide(POLICY, { name: 'tool', kind: 'execute', command }, '/work')?.optionId === 'allow';

describeWith(['bash', 'zsh', 'dash'], 'a line that Bash(git *) allows', () => {
  it('runs nothing but git, and writes nothing, in real shells', () => {
    const scratch = ownScratch();
    const [bin, log] = [scratch.path('bin'), scratch.path('log')];
    mkdirSync(bin);
    for (const [name, logged] of [
      ['git', 'git'],
      ['rm', '"rm by $line"'],
    ])
      writeFileSync(`${bin}/${name}`, `#!/bin/sh\necho ${logged} >>${log}`, { mode: 0o755 });
    const piece = fc.constantFrom(
      ...[
        ' git ',
        ' git ',
        ' rm ',
        'rm',
        'x',
        ' ',
        '\n',
        '\t',
        ';',
        '&',
        '|',
        '&&',
        '(',
        ')',
        '$(',
        '$(git ',
        '$',
        '$x',
        '${x}',
        '${',
        '{',
        '}',
        '[',
        ']',
        '*',
        '!',
        '=',
        '#',
        '~',
      ],
      ...[
        '"',
        "'",
        '`',
        '\\',
        '\\\n',
        '<',
        '>',
        '2>&1',
        '>/dev/null',
        '1',
        '";rm x;"',
        "';rm x;'",
        '"$(',
        "'$(rm x)'",
        ' {a[',
        ']}',
        '$PATH[',
        '$#',
        "['$(rm x)']",
        "{a['$(rm x)']}",
        ')"',
      ],
    );
    const lines = fc.sample(
      fc.array(piece, { minLength: 2, maxLength: 9 }).map((pieces) => `git ${pieces.join('')}`),
      Number(process.env.FUZZ_RUNS ?? 20_000),
    );
    const allowed = [...new Set(lines)].filter((line) => line.includes('rm') && isAllowed(line));
    expect(allowed.length).toBeGreaterThan(100);
    for (const shell of ['bash', 'zsh', 'dash']) {
      writeFileSync(log, '');
      const script = 'for line do export line; (eval "$line"; wait); done';
      for (let at = 0; at < allowed.length; at += 2000)
        spawnSync(
          findProgram(shell, process.env.PATH),
          ['-c', script, shell, ...allowed.slice(at, at + 2000)],
          { cwd: scratch.user, env: { PATH: bin }, stdio: 'ignore' },
        );
      expect([
        shell,
        new Set(readFileSync(log, 'utf8').trim().split('\n')),
        readdirSync(scratch.user),
      ]).toEqual([shell, new Set(['git']), []]);
    }
  });
});
