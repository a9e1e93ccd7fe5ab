// What Holdfast knows of particular agents: how each is started, made to ask, and read.
import { randomBytes } from 'node:crypto';
import type { PresetName } from '../config/agent-definitions.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Offer } from './state.js';

/** Each path is as the agent sees it. */
export interface Start {
  /** Where the preset's files are. */
  folder: string;
  /** The folder of its skills, if it has any. */
  skills?: string;
  /** The ids of its MCP servers. */
  servers: string[];
}

export interface Preset {
  args: string[];
  /** Written at each start, by name, to a folder that the agent can read. */
  files(start: Start): Record<string, object>;
  /** These win over the caller's, and the operator's win over them. */
  env(start: Start, callers: Record<string, string>): Record<string, string>;
  /** What it is known to offer before it has been started. */
  expected?: Pick<Offer, 'images' | 'modes'>;
  compressWith?: string;
  /** It reports a tool as running before it has asked for permission. */
  runsBeforeAsking?: true;
}

export const NO_PRESET: Preset = { args: [], files: () => ({}), env: () => ({}) };

/** Adds a folder of skills to the settings that a caller may have given OpenCode in the same variable. */
function withSkills(given = '{}', folder: string): string {
  let config;
  try {
    config = JSON.parse(given);
  } catch {
    throw new HoldfastError(
      'startup_failed',
      'OPENCODE_CONFIG_CONTENT is not plain JSON, so skills cannot be added to it.',
    );
  }
  const paths = [config?.skills?.paths ?? [], folder].flat();
  return JSON.stringify({ ...config, skills: { ...config?.skills, paths } });
}

export const PRESETS: Record<PresetName, Preset> = {
  qwen: {
    args: ['--acp'],
    files: ({ skills }) => ({
      'qwen.json': {
        // On a terminal of its own, its shell reports about one command in five as failed when it has not.
        tools: { shell: { enableInteractiveShell: false } },
        skills: skills && { directories: [skills] },
      },
    }),
    env: ({ folder }) => ({
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: `${folder}/qwen.json`,
      // Its launcher otherwise keeps a further process, for restarts that Holdfast does itself.
      QWEN_CODE_NO_RELAUNCH: '1',
    }),
    expected: { images: true, modes: ['default', 'plan', 'auto'] },
    compressWith: '/compress',
  },
  opencode: {
    args: ['acp'],
    files: () => ({}),
    env: ({ skills, servers }, callers) => ({
      ...(skills && {
        OPENCODE_CONFIG_CONTENT: withSkills(callers.OPENCODE_CONFIG_CONTENT, skills),
      }),
      // By default it asks for nothing. It does not pass on a sub-agent's requests, which then wait for ever.
      OPENCODE_PERMISSION: JSON.stringify({
        bash: 'ask',
        edit: 'ask',
        webfetch: 'ask',
        task: 'deny',
        ...Object.fromEntries(servers.map((serverId) => [`${serverId}_*`, 'ask'])),
      }),
      // It also serves HTTP on loopback, by default to anybody.
      OPENCODE_SERVER_PASSWORD: randomBytes(16).toString('hex'),
    }),
    expected: { images: true, modes: ['build', 'plan'] },
    compressWith: '/compact',
    runsBeforeAsking: true,
  },
};
