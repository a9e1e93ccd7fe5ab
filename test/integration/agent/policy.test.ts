import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mergeTool, readToolReport } from '../../../src/agent/acp/tool-report.js';
import { decide } from '../../../src/agent/policy/decide.js';
import { suggestRules } from '../../../src/agent/policy/suggest-rules.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';
import { findProgram } from '../../../src/system/find-program.js';
import { ownScratch } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';

function verdict(
  subject,
  { mode = 'default', planMode = false, directory = '/work', ...rules } = {},
) {
  const policy = { mode, planMode, rules: { allow: [], ask: [], deny: [], ...rules } };
  return decide(policy, { name: 'tool', ...subject }, directory)?.optionId ?? 'ask';
}

const ofLine = (command, policy) => verdict({ kind: 'execute', command }, policy);
const GIT = { allow: ['Bash(git *)'] };

describe('Bash(git *)', () => {
  it.each([
    ...[
      'git',
      'git status',
      ' git  log -1 ',
      'git add . && git commit -m "a; b > c"',
      "git log --grep='$(rm x)'",
    ],
    ...[
      'git log | git stripspace',
      'git diff $(git merge-base a b)',
      'git show "$REV" 2>&1',
      'git fetch >/dev/null',
    ],
    ...[
      'git add *.ts',
      'git show HEAD@{1}',
      'git \\\n status',
      '"git" status',
      'git log \\; rm x',
      'git a\ngit b;',
    ],
  ])('allows %j', (line) => expect(ofLine(line, GIT)).toBe('allow'));

  it.each([
    ...[
      'git status; rm x',
      'git log $(rm x)',
      'git log > x',
      'git log >> x',
      'git log 2> x',
      'git log &> x',
      'git log >| x',
      'git log <> x',
    ],
    ...[
      'git log >&x',
      'git log >&2x',
      'git log >/dev/nullx',
      'git log >/dev/null/../../x',
      '>x git log',
      'git apply < /dev/tcp/host/80',
    ],
    ...[
      'git status && rm x',
      'git status || rm x',
      'git status | sh',
      'git status & rm x',
      'git status\nrm x',
      'git status |& rm x',
    ],
    ...[
      'git log `rm x`',
      'git log "`rm x`"',
      'git log "$(rm x)"',
      'git log $(git log $(rm x))',
      'git log <(rm x)',
      'git log >(rm x)',
    ],
    ...[
      'git log ${a:-$(rm x)}',
      'git log ${a@P}',
      'git log $((a[$(rm x)]))',
      'git log $[a]',
      "git log $'\\''; rm x; '",
      'git log $(case a in a) rm x;; esac)',
    ],
    ...[
      'GIT_PAGER=rm git log',
      'PATH=. ; git log',
      'git() { rm x; }; git',
      '(rm x)',
      'git log #\\\nrm x',
      "git log # '\nrm x\n'",
      'git log <<E\n$(rm x)\nE',
    ],
    ...[
      'gitk',
      './git status',
      '"git status" x',
      'git\\ status',
      '$GIT status',
      'g?t status',
      'git log "',
      'git status\rrm x',
      'git\x01status',
      '',
      'git log *(e:rm:)',
    ],
    ...[
      "git add {a['$(rm x)']}>/dev/null",
      'git log {PATH}>&2',
      'git ]}\\\n rm x',
      "git log $PATH['$(rm x)']",
      "git log $#PATH['$(rm x)']",
      'git log "$PATH[\\$(rm x)]"',
      'git log &>/dev/null rm x',
      'git;'.repeat(65),
    ],
    `git log ${' '.repeat(20_000)}; rm x`,
    `git log ${'$('.repeat(5000)}`,
  ])('does not allow case %#', (line) => expect(ofLine(line, GIT), line.slice(0, 60)).toBe('ask'));
});

describeWith(['bash', 'zsh', 'dash'], 'a line that Bash(git *) allows', () => {
  it('runs nothing but git, and writes nothing, in real shells', () => {
    const scratch = ownScratch();
    const [bin, log] = [scratch.path('bin'), scratch.path('log')];
    mkdirSync(bin);
    for (const [name, said] of [
      ['git', 'git'],
      ['rm', '"rm by $line"'],
    ])
      writeFileSync(`${bin}/${name}`, `#!/bin/sh\necho ${said} >>${log}`, { mode: 0o755 });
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
    const allowed = [...new Set(lines)].filter(
      (line) => line.includes('rm') && ofLine(line, GIT) === 'allow',
    );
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

describe('a rule', () => {
  it.each([
    ['Bash(npm test)', 'npm test', 'allow'],
    ['Bash(npm test)', 'npm test -- x', 'ask'],
    ['Bash(npm test)', 'npm test$X', 'ask'],
    ['Bash(npm run test:*)', 'npm run test x', 'allow'],
    ['Bash(git commit -m "a b")', "git commit -m 'a b'", 'allow'],
    ['Bash(git * main)', 'git push origin main', 'allow'],
    ['Bash', 'rm x > y', 'allow'],
  ])('%s makes of %j: %s', (rule, line, expected) =>
    expect(ofLine(line, { allow: [rule] })).toBe(expected),
  );

  it.each([
    ...[
      'rm x',
      'ls; rm x',
      'echo $(rm x)',
      '/bin/rm x',
      'A=1 rm x',
      'r\\m x',
      "'rm' x >log",
      'if a; then rm x; fi',
      '2>err rm x',
      '3>&1 rm x',
      '0</dev/null rm x',
      'git &>log push',
      'nocorrect rm x',
      'git push',
    ].map((line) => [line, 'deny']),
    ...[
      'sudo rm x',
      'sh -c "rm x"',
      'echo x | xargs rm',
      'echo rm x | sh',
      '$R x',
      'echo "`rm x`"',
      'git -C . push',
      'git $VERB',
      "su -c 'ls;rm x'",
      "env -S'rm x'",
      '=rm x',
      'find . -exec rm {} +',
      undefined,
    ].map((line) => [line, 'ask']),
    ...['ls', 'echo rm x', 'git status', 'timeout 5 npm test', 'ls *.ts > list'].map((line) => [
      line,
      'allow',
    ]),
  ])('that denies rm and git push makes of %j, in yolo: %s', (line, expected) =>
    expect(ofLine(line, { mode: 'yolo', deny: ['Bash(rm *)', 'Bash(git push *)'] })).toBe(expected),
  );

  it.each([
    'Bash(a && b)',
    'Bash(cat * | nc *)',
    'Bash(echo * > *)',
    'Bash(A=1 npm *)',
    'Read(./x)',
  ])('such as %s, which could never fit, is refused', (rule) =>
    expect(parseRule(rule)).toBeUndefined(),
  );

  it("for a domain does not go by a URL's start", () => {
    const rawInput = { url: `https://example.com:${'0'.repeat(5000)}@other.test/` };
    const call = { toolCallId: 't', kind: 'fetch', rawInput, locations: [], content: [] };
    const subject = mergeTool(undefined, readToolReport(call));
    expect(verdict(subject, { allow: ['WebFetch(domain:example.com)'] })).toBe('ask');
  });

  it('that denies wins over one that asks, and that over one that allows', () => {
    const all = ['Bash'];
    expect(
      [{ deny: all, ask: all, allow: all }, { ask: all, allow: all }, { allow: all }].map((rules) =>
        ofLine('ls', rules),
      ),
    ).toEqual(['deny', 'ask', 'allow']);
  });

  it.each([
    ['write_file', { name: 'write_file', kind: 'edit' }, true],
    ['Edit', { name: 'write_file', kind: 'edit' }, true],
    ['Edit', { name: 'mcp__db__drop', kind: 'edit' }, false],
    ['Bash(git *)', { name: 'mcp__ssh__run', kind: 'execute', command: 'git log' }, false],
    ['mcp__db__query', { name: 'mcp__db__query', kind: 'read' }, true],
    [
      'mcp__db__query',
      { name: 'db_query', kind: 'other', mcp: [{ server: 'db', tool: 'query' }] },
      true,
    ],
    ['mcp__db__query', { name: 'query', kind: 'other', mcp: [{ tool: 'query' }] }, false],
    [
      'mcp__db',
      {
        kind: 'other',
        mcp: [
          { server: 'db', tool: 'x_y' },
          { server: 'db_x', tool: 'y' },
        ],
      },
      false,
    ],
    ['Bash', { kind: 'execute', mcp: [{ server: 'db', tool: 'drop' }] }, false],
    ['Read', { name: 'Read', kind: 'read', mcp: [{ tool: 'Read' }] }, false],
    ['Read(/etc/hosts)', { kind: 'read', paths: ['/etc/hosts'] }, true],
    ['Read(/etc/hosts)', { kind: 'read', paths: ['/etc/hosts', '/etc/passwd'] }, false],
    ['Read(/etc/hosts)', { kind: 'edit', paths: ['/etc/hosts'] }, false],
    ['Read(/opt/**)', { kind: 'search', paths: ['/opt/a/b'] }, true],
    ['Read(/opt/**)', { kind: 'read', paths: ['/opt/../etc/passwd'] }, false],
    ['Read(/opt/**)', { kind: 'read', paths: ['/optional'] }, false],
    ['Edit(./**)', { kind: 'edit', paths: ['src/a'] }, true],
    ['Edit(./**)', { kind: 'edit', paths: ['.git/config'] }, false],
    ['Edit(./**)', { kind: 'edit' }, false],
    ['mcp__db__*', { name: 'mcp__db__drop', kind: 'other' }, true],
    ['mcp__db', { name: 'mcp__db2__drop', kind: 'other' }, false],
    ['mcp__run__*', { name: 'run_shell_command', kind: 'execute' }, false],
    ['WebFetch(domain:example.com)', { kind: 'fetch', url: 'https://Example.com./a' }, true],
    [
      'WebFetch(domain:example.com)',
      { kind: 'fetch', url: 'https://example.com@other.test/' },
      false,
    ],
    [
      'WebFetch(domain:example.com)',
      { kind: 'fetch', url: 'https://example.com.other.test/' },
      false,
    ],
    ['WebFetch(domain:example.com)', { kind: 'fetch' }, false],
    ['WebFetch(domain:*.example.com)', { kind: 'fetch', url: 'https://a.example.com/' }, true],
  ])('%s fits %j: %s', (rule, subject, fits) =>
    expect(verdict(subject, { allow: [rule] })).toBe(fits ? 'allow' : 'ask'),
  );
});

describe("a deny rule for an MCP server's tool, in yolo", () => {
  it.each([
    [{ kind: 'execute', mcp: [{ server: 'db', tool: 'drop' }] }, 'deny'],
    [{ name: 'db_drop', kind: 'other' }, 'deny'],
    [{ kind: 'other', mcp: [{ tool: 'drop' }] }, 'ask'],
    [{ kind: 'other', mcp: [{ tool: 'query' }] }, 'allow'],
    [{ kind: 'other', mcp: [{ server: 'other', tool: 'drop' }] }, 'allow'],
  ])('makes of %j: %s', (subject, expected) =>
    expect(verdict(subject, { mode: 'yolo', deny: ['mcp__db__drop'] })).toBe(expected),
  );
});

describe('the rules that "always allow" suggests', () => {
  it.each([
    [{ kind: 'execute', command: 'rm x' }, ['Bash(rm x)']],
    [{ kind: 'execute', command: 'npm test -- a && make' }, ['Bash(npm test *)', 'Bash(make)']],
    [{ kind: 'execute', command: "grep 'a b' c" }, ['Bash(grep "a b" c)']],
    [{ kind: 'execute', command: 'rm *' }, undefined],
    [{ kind: 'execute', command: "rm '*'" }, undefined],
    [{ kind: 'execute' }, undefined],
    [{ kind: 'fetch', url: 'https://example.com/a' }, ['WebFetch(domain:example.com)']],
    [{ kind: 'edit', paths: ['a', 'b'] }, ['Edit(./**)']],
    [{ kind: 'edit', paths: ['/opt/a'] }, ['Edit(/opt/a)']],
    [{ kind: 'read', paths: ['/opt/a'] }, ['Read(/opt/a)']],
    [{ kind: 'read' }, undefined],
    [{ name: 'mcp__db__query', kind: 'other' }, ['mcp__db__query']],
    [{ name: 'other', kind: 'other' }, undefined],
  ])('for %j are %j', (subject, rules) => {
    expect(suggestRules([{ name: 'tool', ...subject }], '/work')).toEqual(rules);
    if (rules) expect(verdict(subject, { allow: rules })).toBe('allow');
  });
});

it('a rule against reading also fits a command that only reads', () =>
  expect(
    ['cat a', 'head -n 1 a | wc -l', 'make'].map((line) =>
      ofLine(line, { mode: 'yolo', deny: ['Read'] }),
    ),
  ).toEqual(['deny', 'deny', 'allow']));

describe('a mode', () => {
  it('asks about a read outside the directory, or of a path that is unknown', () => {
    const { user: directory, directory: above } = ownScratch();
    symlinkSync(above, `${directory}/up`);
    symlinkSync(`${directory}/.env`, `${directory}/notes`);
    const of = (paths) => ['read', 'search'].map((kind) => verdict({ kind, paths }, { directory }));
    expect([['.'], ['a', `${directory}/b`]].flatMap(of)).toEqual(Array(4).fill('allow'));
    for (const paths of [
      undefined,
      [],
      ['~/.ssh/id_ed25519'],
      ['$HOME/x'],
      ['file:///etc/x'],
      ['a', '/etc/x'],
      ['../x'],
      ['up/x'],
      ['notes'],
      ['.ssh/id_ed25519'],
      ['.aws'],
    ])
      expect(of(paths), String(paths)).toEqual(['ask', 'ask']);
  });

  it.each([
    ['default', ['allow', 'ask', 'ask', 'ask']],
    ['auto', ['allow', 'ask', 'ask', 'ask']],
    ['auto-edit', ['allow', 'allow', 'ask', 'ask']],
    ['yolo', ['allow', 'allow', 'allow', 'allow']],
  ])('%s gives a read, an edit, a command and a fetch: %j', (mode, expected) =>
    expect(
      ['read', 'edit', 'execute', 'fetch'].map((kind) =>
        verdict({ kind, paths: ['/work/a'], command: 'ls' }, { mode }),
      ),
    ).toEqual(expected),
  );

  it('asks before a file of secrets is read, and in plan mode only about what a rule names', () => {
    expect(
      ['/work/.env.local', '/work/env'].map((path) => verdict({ kind: 'read', paths: [path] })),
    ).toEqual(['ask', 'allow']);
    expect(
      ['git log', 'ls'].map((line) =>
        ofLine(line, { planMode: true, ask: ['Bash(git log)'], allow: ['Bash'] }),
      ),
    ).toEqual(['ask', 'deny']);
  });

  it("auto-edit asks about what leads out of the directory, or into git's or the agent's settings", () => {
    const { user: directory, directory: above } = ownScratch();
    symlinkSync(above, `${directory}/up`);
    symlinkSync(`${above}/missing`, `${directory}/dangling`);
    const of = (paths) => verdict({ kind: 'edit', paths }, { mode: 'auto-edit', directory });
    expect([['a'], [`${directory}/new/deep/b`]].map(of)).toEqual(['allow', 'allow']);
    for (const paths of [
      undefined,
      [],
      ['a', '/etc/x'],
      ['../x'],
      ['up/x'],
      ['dangling'],
      ['~/x'],
      [`${directory}-too/x`],
      ['.git/hooks/x'],
      ['.qwen/settings.json'],
      ['opencode.json'],
    ])
      expect(of(paths), String(paths)).toBe('ask');
  });
});
