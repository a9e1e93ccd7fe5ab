// Permission rules and modes: which tool calls they allow, deny or leave to a person.
import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { mergeTool, readToolReport } from '../../../src/agent/acp/tool-report.js';
import { decide } from '../../../src/agent/policy/decide.js';
import { suggestRules } from '../../../src/agent/policy/suggest-rules.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';
import { inDirectory } from '../../support/directories.js';

function decisionFor(
  subject,
  { mode = 'default', planMode = false, directory = '/work', ...rules } = {},
) {
  const policy = { mode, planMode, rules: { allow: [], ask: [], deny: [], ...rules } };
  return decide(policy, { name: 'tool', ...subject }, directory)?.optionId ?? 'ask';
}

const decisionForLine = (command, policy) => decisionFor({ kind: 'execute', command }, policy);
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
  ])('allows %j', (line) => expect(decisionForLine(line, GIT)).toBe('allow'));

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
  ])('does not allow case %#', (line) =>
    expect(decisionForLine(line, GIT), line.slice(0, 60)).toBe('ask'),
  );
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
  ])('%s decides %j as: %s', (rule, line, expected) =>
    expect(decisionForLine(line, { allow: [rule] })).toBe(expected),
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
  ])('that denies rm and git push decides %j in yolo mode as: %s', (line, expected) =>
    expect(decisionForLine(line, { mode: 'yolo', deny: ['Bash(rm *)', 'Bash(git push *)'] })).toBe(
      expected,
    ),
  );

  it.each([
    'Bash(a && b)',
    'Bash(cat * | nc *)',
    'Bash(echo * > *)',
    'Bash(A=1 npm *)',
    'Read(./x)',
  ])('such as %s, which could never match, is rejected', (rule) =>
    expect(parseRule(rule)).toBeUndefined(),
  );

  it('for a domain is not fooled by the start of a long URL', () => {
    const rawInput = { url: `https://example.com:${'0'.repeat(5000)}@other.test/` };
    const call = { toolCallId: 't', kind: 'fetch', rawInput, locations: [], content: [] };
    const subject = mergeTool(undefined, readToolReport(call));
    expect(decisionFor(subject, { allow: ['WebFetch(domain:example.com)'] })).toBe('ask');
  });

  it('applies in the order deny, ask, allow', () => {
    const all = ['Bash'];
    expect(
      [{ deny: all, ask: all, allow: all }, { ask: all, allow: all }, { allow: all }].map((rules) =>
        decisionForLine('ls', rules),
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
  ])('%s matches %j: %s', (rule, subject, matches) =>
    expect(decisionFor(subject, { allow: [rule] })).toBe(matches ? 'allow' : 'ask'),
  );
});

describe("a deny rule for an MCP server's tool, in yolo", () => {
  it.each([
    [{ kind: 'execute', mcp: [{ server: 'db', tool: 'drop' }] }, 'deny'],
    [{ name: 'db_drop', kind: 'other' }, 'deny'],
    [{ kind: 'other', mcp: [{ tool: 'drop' }] }, 'ask'],
    [{ kind: 'other', mcp: [{ tool: 'query' }] }, 'allow'],
    [{ kind: 'other', mcp: [{ server: 'other', tool: 'drop' }] }, 'allow'],
  ])('decides %j as: %s', (subject, expected) =>
    expect(decisionFor(subject, { mode: 'yolo', deny: ['mcp__db__drop'] })).toBe(expected),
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
    if (rules) expect(decisionFor(subject, { allow: rules })).toBe('allow');
  });
});

it('a rule against reading also matches a read-only command', () =>
  expect(
    ['cat a', 'head -n 1 a | wc -l', 'make'].map((line) =>
      decisionForLine(line, { mode: 'yolo', deny: ['Read'] }),
    ),
  ).toEqual(['deny', 'deny', 'allow']));

describe('a mode', () => {
  it('asks about a read outside the directory, or of a path that is unknown', () =>
    inDirectory((above) => {
      const directory = `${above}/work`;
      mkdirSync(directory);
      symlinkSync(above, `${directory}/up`);
      symlinkSync(`${directory}/.env`, `${directory}/notes`);
      const of = (paths) =>
        ['read', 'search'].map((kind) => decisionFor({ kind, paths }, { directory }));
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
    }));

  it.each([
    ['default', ['allow', 'ask', 'ask', 'ask']],
    ['auto', ['allow', 'ask', 'ask', 'ask']],
    ['auto-edit', ['allow', 'allow', 'ask', 'ask']],
    ['yolo', ['allow', 'allow', 'allow', 'allow']],
  ])('%s decides a read, an edit, a command and a fetch as: %j', (mode, expected) =>
    expect(
      ['read', 'edit', 'execute', 'fetch'].map((kind) =>
        decisionFor({ kind, paths: ['/work/a'], command: 'ls' }, { mode }),
      ),
    ).toEqual(expected),
  );

  it('asks before reading a secrets file, and in plan mode asks only where an ask rule matches', () => {
    expect(
      ['/work/.env.local', '/work/env'].map((path) => decisionFor({ kind: 'read', paths: [path] })),
    ).toEqual(['ask', 'allow']);
    expect(
      ['git log', 'ls'].map((line) =>
        decisionForLine(line, { planMode: true, ask: ['Bash(git log)'], allow: ['Bash'] }),
      ),
    ).toEqual(['ask', 'deny']);
  });

  it('auto-edit asks about paths outside the directory, and in git or agent settings', () =>
    inDirectory((above) => {
      const directory = `${above}/work`;
      mkdirSync(directory);
      symlinkSync(above, `${directory}/up`);
      symlinkSync(`${above}/missing`, `${directory}/dangling`);
      const of = (paths) => decisionFor({ kind: 'edit', paths }, { mode: 'auto-edit', directory });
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
    }));
});
