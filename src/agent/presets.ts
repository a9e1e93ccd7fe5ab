// What Holdfast knows of particular agents: how each is started, made to ask, and read.
import { randomBytes } from 'node:crypto';
import type { PresetName } from '../config/agent-definitions.js';
import type { Offer } from './state.js';

export interface Preset {
  args: string[];
  /** Written at each start, by name, to a folder that the agent can read. */
  files: Record<string, object>;
  /** These win over the caller's, and the operator's win over them. */
  env(folder: string): Record<string, string>;
  /** What it is known to offer before it has been started. */
  expected?: Pick<Offer, 'images' | 'modes'>;
  compressWith?: string;
  /** It reports a tool as running before it has asked for permission. */
  runsBeforeAsking?: true;
}

export const NO_PRESET: Preset = { args: [], files: {}, env: () => ({}) };

export const PRESETS: Record<PresetName, Preset> = {
  qwen: {
    args: ['--acp'],
    files: {
      // On a terminal of its own, its shell reports about one command in five as failed when it has not.
      'qwen.json': { tools: { shell: { enableInteractiveShell: false } } },
    },
    env: (folder) => ({
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: `${folder}/qwen.json`,
      // Its launcher otherwise keeps a further process, for restarts that Holdfast does itself.
      QWEN_CODE_NO_RELAUNCH: '1',
    }),
    expected: { images: true, modes: ['default', 'plan', 'auto'] },
    compressWith: '/compress',
  },
  opencode: {
    args: ['acp'],
    files: {},
    env: () => ({
      // By default it asks for nothing. It does not pass on a sub-agent's requests, which then wait for ever.
      OPENCODE_PERMISSION: JSON.stringify({
        bash: 'ask',
        edit: 'ask',
        webfetch: 'ask',
        task: 'deny',
      }),
      // It also serves HTTP on loopback, by default to anybody.
      OPENCODE_SERVER_PASSWORD: randomBytes(16).toString('hex'),
    }),
    expected: { images: true, modes: ['build', 'plan'] },
    compressWith: '/compact',
    runsBeforeAsking: true,
  },
};
