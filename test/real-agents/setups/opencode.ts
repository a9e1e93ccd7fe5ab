// OpenCode, set up for the scripted model.
import { mkdirSync } from 'node:fs';
import { OPENCODE } from '../install.js';
import { openaiChat } from '../models/openai-chat.js';
import { writeJson } from './files.js';

const MODELS = ['m1', 'm2'];

export const opencode = {
  package: `opencode-linux-${process.arch}`,
  api: openaiChat,
  models: MODELS,
  gaps: {},
  definition: {
    command: OPENCODE,
    args: ['acp'],
    env: Object.fromEntries(
      [
        'PURE',
        ...['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map(
          (each) => `DISABLE_${each}`,
        ),
      ].map((name) => [`OPENCODE_${name}`, '1']),
    ),
  },
  configure(home, url) {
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
          options: { baseURL: `${url}/v1`, apiKey: 'none' },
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
};
