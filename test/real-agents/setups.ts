// Each agent's own settings, as a user would have them, and its tools' names and inputs. The settings
// leave the agents' permissions as they are shipped, since it is for Holdfast to make them ask.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { NODE_FOLDER, OPENCODE, QWEN } from './install.js';

const MODELS = ['m1', 'm2'];

function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(value));
}

export const SETUPS = {
  qwen: {
    definition: {
      command: QWEN,
      preset: 'qwen',
      env: {
        PATH: `${NODE_FOLDER}:${process.env.PATH}`,
        MODEL_KEY: 'none',
        QWEN_DISABLE_AUTO_TITLE: '1',
        QWEN_CODE_DISABLE_PRECONNECT: '1',
      },
    },
    configure: (home, baseUrl) =>
      writeJson(`${home}/.qwen/settings.json`, {
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
        ui: { enableFollowupSuggestions: false },
        memory: {
          enableManagedAutoMemory: false,
          enableManagedAutoDream: false,
          enableAutoSkill: false,
        },
        security: { auth: { selectedType: 'openai' } },
        model: { name: 'm1' },
        modelProviders: {
          openai: MODELS.map((id) => ({
            id,
            name: id,
            baseUrl,
            envKey: 'MODEL_KEY',
            generationConfig: { contextWindowSize: 200_000 },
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
    // It tells the model of a server's tools only when that searches for them.
    mcp: (server, tool, input) => [
      { tool: 'tool_search', input: { query: `select:mcp__${server}__${tool}` } },
      { tool: 'tool_call', input: { name: `mcp__${server}__${tool}`, arguments: input } },
    ],
  },
  opencode: {
    definition: {
      command: OPENCODE,
      preset: 'opencode',
      env: Object.fromEntries(
        [
          'PURE',
          ...['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map(
            (each) => `DISABLE_${each}`,
          ),
        ].map((name) => [`OPENCODE_${name}`, '1']),
      ),
    },
    configure(home, baseURL) {
      const folder = `${home}/.config/opencode`;
      const models = Object.fromEntries(
        MODELS.map((name) => [name, { name, limit: { context: 200_000, output: 8000 } }]),
      );
      writeJson(`${folder}/opencode.json`, {
        ...{
          share: 'disabled',
          lsp: false,
          formatter: false,
          model: 'scripted/m1',
          small_model: 'scripted/m1',
        },
        enabled_providers: ['scripted'],
        provider: {
          scripted: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL, apiKey: 'none' },
            models,
          },
        },
      });
      // With these it does not try to install its plugin package.
      mkdirSync(`${folder}/node_modules`);
      writeJson(`${folder}/package-lock.json`, {
        packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } },
      });
    },
    shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
    write: (filePath, content) => ({ tool: 'write', input: { filePath, content } }),
    read: (filePath) => ({ tool: 'read', input: { filePath } }),
    skill: (name) => ({ tool: 'skill', input: { name } }),
    mcp: (server, tool, input) => [{ tool: `${server}_${tool}`, input }],
  },
};
