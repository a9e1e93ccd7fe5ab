// The value of the setting `agents`.
import { isPlainObject } from '../protocol/codec.js';
import { quote } from '../protocol/errors.js';
import { mapOf, pairs, path, type ValueKind } from './values.js';

export const PRESET_NAMES = ['qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export interface AgentDefinition {
  command: string;
  /** By default the preset's. */
  args?: string[];
  env: Record<string, string>;
  preset?: PresetName;
  /** The variable in which it takes a folder of skills. */
  skillsVariable?: string;
}

export function isText(given: unknown): given is string {
  return typeof given === 'string' && !given.includes('\0');
}

/** A name is left for the PATH, and a path is made absolute. */
export function programIn(given: unknown, folder: string): string | undefined {
  if (!isText(given) || given === '') return undefined;
  return given.includes('/') ? path.read(given, folder) : given;
}

/** Gives what is wrong with it, if anything is. */
export function readAgent(given: unknown, folder: string): AgentDefinition | string {
  if (!isPlainObject(given)) return 'must be a map with command or preset';
  const {
    command: named,
    args,
    env: variables = {},
    preset: presetName,
    skillsVariable,
    ...others
  } = given;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    return `has ${quote(unknown)}, which is not command, args, env, preset or skillsVariable`;
  const preset = PRESET_NAMES.find((each) => each === presetName);
  if (preset !== presetName) return `has a preset that is not ${PRESET_NAMES.join(' or ')}`;
  const command = programIn(named ?? preset, folder);
  if (!command) return 'needs a command, or a preset';
  const env = pairs.read(variables, folder);
  if (!env) return `has an env that is not ${pairs.expected}`;
  if (skillsVariable !== undefined && !(isText(skillsVariable) && /^\w+$/.test(skillsVariable)))
    return "has a skillsVariable that is not a variable's name";
  if (args === undefined) return { command, env, preset, skillsVariable };
  return Array.isArray(args) && args.every(isText)
    ? { command, args, env, preset, skillsVariable }
    : 'has args that are not a list, such as [--acp]';
}

export const agentDefinitions: ValueKind<Record<string, AgentDefinition>> = mapOf(
  `command, and any of args (a list), env (a map), skillsVariable and preset (${PRESET_NAMES.join(' or ')})`,
  (given, folder) => {
    const read = readAgent(given, folder);
    return typeof read === 'string' ? undefined : read;
  },
);
