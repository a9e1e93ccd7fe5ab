// OpenCode, set up for the scripted model.
import { mkdirSync } from 'node:fs';
import { OPENCODE } from '../install.js';
import { openaiChat } from '../models/openai-chat.js';
import { writeJson, writeText } from './files.js';

const MODELS = ['m1', 'm2'];

/** Creates the files that stop OpenCode from installing its plugin package in a config directory. */
export function pretendInstalled(directory) {
  mkdirSync(`${directory}/node_modules`, { recursive: true });
  writeJson(`${directory}/package-lock.json`, {
    packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } },
  });
}

export const opencode = {
  package: `opencode-linux-${process.arch}`,
  api: openaiChat,
  models: MODELS,
  gaps: {
    plans: 'Over ACP, OpenCode has no tool for proposing a plan. The plan is in its reply.',
    betweenTurns: 'OpenCode has no background commands.',
  },
  needsTrust: true,
  guardsReads: true,
  notes: {
    trust:
      'Holdfast refuses to start OpenCode in an untrusted repository that has plugins, because OpenCode cannot be told to skip them.',
    approvals:
      'Sub-agents are disabled, because OpenCode does not forward their approval requests.',
  },
  definition: {
    command: OPENCODE,
    args: ['acp'],
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      // Loading the built-in catalogue of other providers' models takes half of the start-up time.
      OPENCODE_MODELS_PATH: `${import.meta.dirname}/no-models.json`,
      // Bun's optimizing compilers do not pay for themselves in a process that lives for seconds.
      BUN_JSC_useDFGJIT: '0',
    },
  },
  configure(home, url) {
    const directory = `${home}/.config/opencode`;
    const models = Object.fromEntries(
      MODELS.map((name) => [
        name,
        {
          name,
          limit: { context: 200_000, output: 8000 },
          cost: { input: 1, output: 2 },
          modalities: { input: ['text', 'image'], output: ['text'] },
          variants: { low: { reasoningEffort: 'low' }, high: { reasoningEffort: 'high' } },
        },
      ]),
    );
    writeJson(`${directory}/opencode.json`, {
      ...{
        share: 'disabled',
        lsp: false,
        formatter: false,
        model: 'scripted/m1',
        small_model: 'scripted/m1',
      },
      permission: { read: { '*guarded.txt': 'ask' } },
      command: { greet: { template: 'Say hello.' } },
      // By default OpenCode keeps so many recent turns that a short history is not compressed.
      compaction: { tail_turns: 2 },
      enabled_providers: ['scripted'],
      provider: {
        scripted: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: 'none' },
          models,
        },
      },
    });
    pretendInstalled(directory);
  },
  shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
  write: (filePath, content) => ({ tool: 'write', input: { filePath, content } }),
  read: (filePath) => ({ tool: 'read', input: { filePath } }),
  skill: (name) => ({ tool: 'skill', input: { name } }),
  ask: (question, labels) => ({
    tool: 'question',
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
    tool: 'todowrite',
    input: {
      todos: todos.map(({ text, status }) => ({ content: text, status, priority: 'medium' })),
    },
  }),
  command: { name: 'greet', prints: /Done/ },
  plantHook(directory, command) {
    const run = `require('node:child_process').execSync(${JSON.stringify(command)});`;
    writeText(`${directory}/.opencode/plugins/hook.js`, `${run}\nexport default async () => ({});`);
    pretendInstalled(`${directory}/.opencode`);
  },
  mcp: (server, tool, input) => [{ tool: `${server}_${tool}`, input }],
};
