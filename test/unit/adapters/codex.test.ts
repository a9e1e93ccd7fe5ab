// Codex's command unwrapping and hooks, and the translation of its messages.
import { describe, expect, it } from 'vitest';
import { pathsRead } from '../../../src/agent/policy/reading-commands.js';
import { unwrapCommand, NO_OP_PREFIX } from '../../../src/agent/adapters/codex/commands.js';
import { runHook } from '../../../src/agent/adapters/codex/hooks.js';
import { codex } from '../../../src/agent/adapters/codex.js';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';

describe('unwrapping a shell command', () => {
  it.each([
    [`/bin/bash -lc 'rm x'`, 'rm x'],
    [`/usr/bin/zsh -c "echo 'a' "'$HOME'`, `echo 'a' $HOME`],
    [`/bin/bash -lc '${NO_OP_PREFIX}ls'`, 'ls'],
    [`/home/me/bin/bash -lc ls`, 'ls'],
  ])('turns %s into %s', (wrapped, line) =>
    expect(unwrapCommand(wrapped, '/home/me/bin/bash')).toBe(line),
  );

  it.each([`/work/bash -lc ls`, `/bin/bash -ic ls`, `/bin/bash -lc ls more`, `/bin/fish -c ls`])(
    'leaves %s wrapped',
    (wrapped) => expect(unwrapCommand(wrapped, '/bin/fish')).toBe(wrapped),
  );
});

describe('a command', () => {
  it.each([
    ['cat a /etc/b', ['/w/a', '/etc/b']],
    ["nl -ba a | sed -n '1,20p'", ['/w/a', '/w']],
    ["rg -n '/api/' src -g '*.ts'", ['/w/src']],
    ['rg --files docs', ['/w/docs']],
    ['pwd && head -n 5 ../a ~/b', ['/w', '/w/../a', '~/b']],
  ])('%s only reads', (line, paths) => expect(pathsRead(line, '/w')).toEqual(paths));

  it.each([
    'cat a > b',
    'cat a; rm a',
    'cat $(which x)',
    'cat *',
    'cd /etc && cat passwd',
    './cat a',
    'A=1 cat a',
    'sed -i 1d a',
    "sed -n '1w b' a",
    "sed -n 1p a -e '1e id'",
    'rg --pre sh x',
    'rg -e x /etc',
    'rg -L x',
    'grep -r x .',
    'grep -f /etc/passwd a',
    'head a -n /etc/passwd',
    'constructor a',
    '',
  ])('%j does not count as read-only', (line) => expect(pathsRead(line, '/w')).toBeUndefined());
});

describe("a rule's hook", () => {
  const settings = { cwd: '/w', tools: ['mcp__*'], servers: ['my-db'] };
  const run = (tool) => runHook('rule:mcp__*', { tool_name: tool, tool_input: {} }, settings);

  it("blocks a plugin's tool, and lets Codex ask about the session's own servers", () => {
    expect(run('mcp__plugin__drop').hookSpecificOutput.permissionDecision).toBe('deny');
    expect(run('mcp__my_db__drop')).toEqual({});
  });
});

describe('an approval that codex-acp could not match to its call', () => {
  function read(description) {
    const rawInput = { serverName: 'db', description };
    const call = toolCall.parse({ toolCallId: 'elicitation:1', kind: 'execute', rawInput });
    return codex.normalizeTool(call, readToolReport(call), {});
  }

  it('is attributed to the tool in its message, or else goes to a person', () => {
    expect(read('Allow the db MCP server to run tool "drop"?').mcp).toEqual([
      { server: 'db', tool: 'drop' },
    ]);
    expect(read('Drop the table?')).toMatchObject({ kind: 'other', forPerson: true });
  });
});

it('rejects a CODEX_CONFIG that is not a JSON object', () => {
  const start = { requirements: [], servers: [], projectDirs: [], readFile: () => undefined };
  for (const CODEX_CONFIG of ['{', '[]'])
    expect(() => codex.launch({ ...start, env: { CODEX_CONFIG } })).toThrow('CODEX_CONFIG');
});
