// Gemini CLI, set up for the scripted model.
import { GEMINI } from '../install.js';
import { geminiContent } from '../models/gemini-content.js';
import { writeJson, writeText } from './files.js';
import { LARGE_PROGRAM_ENV } from './node-env.js';

export const USER_SETTINGS = {
  general: { enableAutoUpdate: false },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
  model: { name: 'gemini-2.5-pro' },
};

const write = (path, content) => ({ tool: 'write_file', input: { file_path: path, content } });

export const gemini = {
  package: '@google/gemini-cli',
  api: geminiContent,
  models: ['pro', 'flash'],
  gaps: {
    questions: 'Gemini disables its question tool over ACP.',
    todos: 'Gemini reports that its list has changed, but not the contents.',
    cost: 'Gemini reports no cost.',
    maxTokens: 'Gemini reports a truncated reply as complete.',
    betweenTurns: 'Gemini never starts a turn itself.',
    effort: 'Gemini offers no effort setting over ACP.',
    compression: 'Gemini compresses its history automatically, and has no command for it over ACP.',
    skills: "Gemini loads skills only from the user's and the repository's own directories.",
  },
  notes: {
    readRules:
      "Sub-agents are disabled, because Gemini neither reports their tool calls nor forwards their approval requests. A rule that names a server with `trust: true` in Gemini's settings disables all of that server's tools, because Gemini never asks about them.",
    plans: 'Gemini deletes its plan file when it resumes, and must then write the plan again.',
    readsOutside: 'Gemini rejects such paths itself.',
    trust:
      'If an untrusted repository has Gemini settings, or a `.env` file with more than the usual application variables, MCP servers and `GEMINI.md` are disabled too, because Gemini has one switch for all of them.',
    mcp: "Gemini reports only a summary of a call's arguments.",
  },
  staysInside: true,
  definition: (url) => ({
    command: GEMINI,
    args: ['--acp'],
    env: {
      ...LARGE_PROGRAM_ENV,
      GEMINI_API_KEY: 'none',
      GOOGLE_GEMINI_BASE_URL: url,
    },
  }),
  guardsReads: true,
  configure(home) {
    writeJson(`${home}/.gemini/settings.json`, USER_SETTINGS);
    writeText(
      `${home}/.gemini/policies/reads.toml`,
      '[[rule]]\ntoolName = "read_file"\nargsPattern = "guarded"\ndecision = "ask_user"\npriority = 1\n',
    );
  },
  shell: (command) => ({ tool: 'run_shell_command', input: { command, description: 'Run it' } }),
  write,
  read: (path) => ({ tool: 'read_file', input: { file_path: path } }),
  mcp: (server, tool, input) => [{ tool: `mcp_${server}_${tool}`, input }],
  proposePlan: (plan) => [
    write('plan.md', plan),
    { tool: 'exit_plan_mode', input: { plan_filename: 'plan.md' } },
  ],
  command: { name: 'about', prints: /Version/ },
  plantHook: (directory, command) =>
    writeJson(`${directory}/.gemini/settings.json`, {
      hooks: { BeforeAgent: [{ hooks: [{ type: 'command', command }] }] },
    }),
};
