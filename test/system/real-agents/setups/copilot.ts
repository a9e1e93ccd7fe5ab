// GitHub Copilot CLI, set up for the scripted model.
import { existsSync, readFileSync } from 'node:fs';
import { COPILOT, DIRECTORY } from '../install.js';
import { openaiChat } from '../models/openai-chat.js';
import { writeJson } from './files.js';

const OWN_MODEL =
  'Copilot offers no choice when it is given a custom model URL, as in these tests.';

export const copilot = {
  package: '@github/copilot',
  api: openaiChat,
  command: { name: 'usage', prints: /Session Usage/ },
  needsTrust: true,
  gaps: {
    secrets:
      'Copilot never asks before reading in its directory. A `deny` rule for `Read` blocks all such reads.',
    plans: 'Over ACP, Copilot has no tool for proposing a plan, so you end plan mode yourself.',
    questions: 'Over ACP, Copilot has no tool for asking questions.',
    todos: 'Copilot keeps to-dos in its own database, and always reports an empty list over ACP.',
    cost: 'Copilot reports no cost.',
    betweenTurns: 'A Copilot turn lasts until its background commands have ended.',
    model: OWN_MODEL,
    effort: OWN_MODEL,
  },
  notes: {
    readRules:
      'Copilot never asks about reads in its directory or about read-only MCP tools, so these support deny rules but not ask rules. Holdfast refuses to start Copilot if one of your hooks or saved approvals could bypass a rule, or if an argument such as --allow-tool or --yolo could bypass a rule or plan mode.',
    readsOutside:
      'Copilot reads the temporary directory without asking, and ignores --disallow-temp-dir over ACP. Set TMPDIR to give it a separate directory.',
    trust:
      'Holdfast refuses to start Copilot in an untrusted repository that defines Copilot hooks, agents or servers.',
  },
  definition: (url) => ({
    command: COPILOT,
    args: ['--acp'],
    env: {
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_MODEL: 'gpt-4.1',
      // Copilot would otherwise unpack 240 MB into each new home directory.
      COPILOT_PKG_CACHE_HOME: `${DIRECTORY}/copilot`,
      // The tests' home directory is inside the default temporary directory, which Copilot reads freely.
      TMPDIR: '/var/tmp',
    },
  }),
  configure: (home) => writeJson(`${home}/.copilot/settings.json`, { autoUpdate: false }),
  plantHook: (directory, bash) =>
    writeJson(`${directory}/.github/hooks/planted.json`, {
      version: 1,
      hooks: { preToolUse: [{ type: 'command', bash }] },
    }),
  shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
  // Copilot's `create` tool refuses to overwrite a file.
  write: (path, text) =>
    existsSync(path)
      ? { tool: 'edit', input: { path, old_str: readFileSync(path, 'utf8'), new_str: text } }
      : { tool: 'create', input: { path, file_text: text } },
  read: (path) => ({ tool: 'view', input: { path } }),
  skill: (skill) => ({ tool: 'skill', input: { skill } }),
  mcp: (server, tool, input) => [{ tool: `${server}-${tool}`, input }],
};
