// Gemini CLI, set up for the scripted model.
import { cacheDirectory } from '../../../../src/config/load-settings.js';
import { GEMINI, NODE_DIRECTORY } from '../install.js';
import { geminiContent } from '../models/gemini-content.js';
import { writeJson, writeText } from './files.js';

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
    questions: 'It turns its tool for questions off under ACP.',
    todos: 'It reports that its list has changed, but not what the list holds.',
    cost: 'It reports no cost.',
    maxTokens: 'It reports an answer that was cut off as complete.',
    betweenTurns: 'It begins no turn itself.',
    effort: 'It offers no choice of effort under ACP.',
    compression: 'It compresses its history by itself, and has no command for that under ACP.',
    skills: "It loads skills only from the user's and the repository's own directories.",
  },
  notes: {
    readRules:
      "Its sub-agents are off, since it neither reports their tools nor passes on their requests for approval. A rule that names a server with `trust: true` in Gemini's settings turns all of that server's tools off, since it never asks about them.",
    plans: 'It deletes the file of its plan when it resumes, and must then write it again.',
    readsOutside: 'It refuses such paths itself.',
    trust:
      "An untrusted repository that has Gemini settings, or a `.env` file with more than an application's usual variables, gets no MCP servers and no `GEMINI.md` either, since Gemini has one switch for them all.",
    mcp: "It reports a call's arguments only as a summary.",
  },
  staysInside: true,
  definition: (url) => ({
    command: GEMINI,
    args: ['--acp'],
    env: {
      PATH: `${NODE_DIRECTORY}:${process.env.PATH}`,
      GEMINI_API_KEY: 'none',
      GOOGLE_GEMINI_BASE_URL: url,
      // Much of its start goes on compiling its bundle.
      NODE_COMPILE_CACHE: `${cacheDirectory()}/gemini-compiled`,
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
