// The value of the setting `agents`.
import { isPlainObject } from '../protocol/codec.js';
import { quote } from '../protocol/errors.js';
import { mapOf, pairs, path, type ValueKind } from './values.js';

export const PRESET_NAMES = ['claude', 'codex', 'gemini', 'copilot', 'qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

/** The name by which each is on the PATH. */
export const PRESET_PROGRAMS: Record<PresetName, string> = {
  claude: 'claude-agent-acp',
  codex: 'codex-acp',
  gemini: 'gemini',
  copilot: 'copilot',
  qwen: 'qwen',
  opencode: 'opencode',
};

export interface AgentDefinition {
  command: string;
  /** By default the preset's. */
  args?: string[];
  env: Record<string, string>;
  preset?: PresetName;
  /** The variable in which it takes a directory of skills. */
  skillsVariable?: string;
  /** The id of the mode in which it asks before it acts. */
  askingMode?: string;
  /** The id of the method by which it is logged in at each start. */
  authMethod?: string;
}

export function isText(given: unknown): given is string {
  return typeof given === 'string' && !given.includes('\0');
}

/** A name is left for the PATH, and a path is made absolute. */
export function programIn(given: unknown, directory: string): string | undefined {
  if (!isText(given) || given === '') return undefined;
  return given.includes('/') ? path.read(given, directory) : given;
}

/** Gives what is wrong with it, if anything is. */
export function readAgent(given: unknown, directory: string): AgentDefinition | string {
  if (!isPlainObject(given)) return 'must be a map with command or preset';
  const {
    command: named,
    args,
    env: variables = {},
    preset: presetName,
    skillsVariable,
    askingMode,
    authMethod,
    ...others
  } = given;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    return `has ${quote(unknown)}, which is not command, args, env, preset, skillsVariable, askingMode or authMethod`;
  const preset = PRESET_NAMES.find((each) => each === presetName);
  if (preset !== presetName) return `has a preset that is not one of ${PRESET_NAMES.join(', ')}`;
  const command = programIn(named ?? (preset && PRESET_PROGRAMS[preset]), directory);
  if (!command) return 'needs a command, or a preset';
  const env = pairs.read(variables, directory);
  if (!env) return `has an env that is not ${pairs.expected}`;
  if (skillsVariable !== undefined && !(isText(skillsVariable) && /^\w+$/.test(skillsVariable)))
    return "has a skillsVariable that is not a variable's name";
  if (askingMode !== undefined && !isText(askingMode))
    return "has an askingMode that is not a mode's id";
  if (authMethod !== undefined && !isText(authMethod))
    return "has an authMethod that is not a method's id";
  const definition = { command, env, preset, skillsVariable, askingMode, authMethod };
  if (args === undefined) return definition;
  return Array.isArray(args) && args.every(isText)
    ? { ...definition, args }
    : 'has args that are not a list, such as [--acp]';
}

export const agentDefinitions: ValueKind<Record<string, AgentDefinition>> = mapOf(
  `command, and any of args (a list), env (a map), skillsVariable, askingMode, authMethod and preset (${PRESET_NAMES.join(', ')})`,
  (given, directory) => {
    const read = readAgent(given, directory);
    return typeof read === 'string' ? undefined : read;
  },
);
