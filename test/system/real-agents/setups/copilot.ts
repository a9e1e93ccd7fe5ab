// GitHub Copilot CLI, set up for the scripted model.
import { existsSync, readFileSync } from 'node:fs';
import { COPILOT } from '../install.js';
import { openaiChat } from '../models/openai-chat.js';
import { writeJson } from './files.js';

const OWN_MODEL = "It offers no choice when it is given a model's address, as in these tests.";

export const copilot = {
  package: '@github/copilot',
  api: openaiChat,
  command: { name: 'usage', prints: /Session Usage/ },
  needsTrust: true,
  gaps: {
    secrets:
      'It never asks about a read in its directory. The rule `Read` under `deny` stops them all.',
    plans: 'Over ACP it has no tool to propose a plan, so you end plan mode yourself.',
    questions: 'Over ACP it has no tool to ask with.',
    todos: 'It keeps them in a database of its own, and over ACP always reports the list as empty.',
    cost: 'It reports none.',
    betweenTurns: 'Its turn lasts until its background commands have ended.',
    model: OWN_MODEL,
    effort: OWN_MODEL,
  },
  notes: {
    readRules:
      'It never asks about reads in its directory or about read-only MCP tools, so those take deny rules but no ask rules. It is not started if one of your own hooks or saved approvals could get round a rule, or if an argument such as --allow-tool or --yolo could get round a rule or plan mode.',
    readsOutside:
      'It reads the directory for temporary files unasked, and over ACP ignores --disallow-temp-dir. Set TMPDIR to give it a directory of its own.',
    trust: 'It is not started in a repository that has hooks, agents or servers for it until then.',
  },
  definition: (url) => ({
    command: COPILOT,
    args: ['--acp'],
    env: {
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_MODEL: 'gpt-4.1',
      // The tests' home directory is in the usual one, all of which it may read.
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
  // Its tool for new files refuses to overwrite one.
  write: (path, text) =>
    existsSync(path)
      ? { tool: 'edit', input: { path, old_str: readFileSync(path, 'utf8'), new_str: text } }
      : { tool: 'create', input: { path, file_text: text } },
  read: (path) => ({ tool: 'view', input: { path } }),
  skill: (skill) => ({ tool: 'skill', input: { skill } }),
  mcp: (server, tool, input) => [{ tool: `${server}-${tool}`, input }],
};
