// Qwen Code, set up for the scripted model.
import { QWEN } from '../install.js';
import { openaiChat } from '../models/openai-chat.js';
import { writeJson } from './files.js';
import { LARGE_PROGRAM_ENV } from './node-env.js';

const MODELS = ['m1', 'm2'];

export const qwen = {
  package: '@qwen-code/qwen-code',
  api: openaiChat,
  models: MODELS,
  gaps: {
    cost: 'Qwen Code reports no cost.',
    maxTokens: 'Qwen Code asks the model to continue a few times, and then ends the turn normally.',
  },
  notes: {
    todos: "Turn on `tools.todoWrite.enabled` in Qwen Code's settings.",
    readsOutside:
      'Qwen Code asks about every command that contains an absolute path, `..`, `~` or a variable.',
    readRules: 'With any `deny` or `ask` rule for commands, Qwen Code asks about every command.',
    trust:
      'In an untrusted repository that has `.qwen`, `.agents/skills`, `.mcp.json` or `.lsp.json`, MCP servers, QWEN.md and `auto` mode are disabled.',
  },
  guardsReads: true,
  definition: {
    command: QWEN,
    args: ['--acp'],
    env: {
      ...LARGE_PROGRAM_ENV,
      MODEL_KEY: 'none',
      QWEN_DISABLE_AUTO_TITLE: '1',
      QWEN_CODE_DISABLE_PRECONNECT: '1',
    },
  },
  configure: (home, url) =>
    writeJson(`${home}/.qwen/settings.json`, {
      general: { enableAutoUpdate: false, preventSystemSleep: false },
      privacy: { usageStatisticsEnabled: false },
      ui: { enableFollowupSuggestions: false },
      memory: {
        enableManagedAutoMemory: false,
        enableManagedAutoDream: false,
        enableAutoSkill: false,
      },
      permissions: { ask: ['Read(**/guarded.txt)'] },
      tools: { todoWrite: { enabled: true } },
      security: { auth: { selectedType: 'openai' } },
      model: { name: 'm1' },
      modelProviders: {
        openai: MODELS.map((id) => ({
          id,
          name: id,
          baseUrl: `${url}/v1`,
          envKey: 'MODEL_KEY',
          generationConfig: { contextWindowSize: 200_000, modalities: { image: true } },
        })),
      },
    }),
  shell: (command) => ({
    tool: 'run_shell_command',
    input: { command, description: 'Run it', is_background: false },
  }),
  write: (path, content) => ({ tool: 'write_file', input: { file_path: path, content } }),
  read: (path) => ({ tool: 'read_file', input: { file_path: path } }),
  skill: (skill) => ({ tool: 'skill', input: { skill } }),
  ask: (question, labels) => ({
    tool: 'ask_user_question',
    input: {
      questions: [
        {
          question,
          header: 'Choice',
          options: labels.map((label) => ({ label, description: `Take ${label}.` })),
        },
      ],
    },
  }),
  todos: (todos) => ({
    tool: 'todo_write',
    input: {
      todos: todos.map(({ text, status }, index) => ({ id: String(index), content: text, status })),
    },
  }),
  proposePlan: (plan) => ({ tool: 'exit_plan_mode', input: { plan } }),
  background: (command) => ({
    tool: 'run_shell_command',
    input: { command, description: 'Run it', is_background: true },
  }),
  command: { name: 'context', prints: /Context Usage/i },
  plantHook: (directory, command) =>
    writeJson(`${directory}/.qwen/settings.json`, {
      hooks: { PreToolUse: [{ matcher: '', hooks: [{ type: 'command', command }] }] },
    }),
  // Qwen Code exposes a server's tools to the model only after the model searches for them.
  mcp: (server, tool, input) => [
    { tool: 'tool_search', input: { query: `select:mcp__${server}__${tool}` } },
    { tool: 'tool_call', input: { name: `mcp__${server}__${tool}`, arguments: input } },
  ],
};
