// The value of the setting `agents`.
import { isPlainObject } from '../protocol/codec.js';
import { mapOf, pairs, path, type ValueKind } from './values.js';

export const PRESET_NAMES = ['qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export interface AgentDefinition {
  command: string;
  /** By default the preset's. */
  args?: string[];
  env: Record<string, string>;
  preset?: PresetName;
}

function definitionOf(given: unknown, folder: string): AgentDefinition | undefined {
  if (!isPlainObject(given)) return undefined;
  const { command: named, args, env: variables = {}, preset: presetName, ...unknown } = given;
  const preset = PRESET_NAMES.find((each) => each === presetName);
  const written = named ?? preset;
  const command =
    typeof written === 'string' && written.includes('/') ? path.read(written, folder) : written;
  const env = pairs.read(variables, folder);
  const isText = (each: unknown): each is string =>
    typeof each === 'string' && !each.includes('\0');
  if (
    !isText(command) ||
    command === '' ||
    !env ||
    preset !== presetName ||
    Object.keys(unknown).length > 0
  )
    return undefined;
  if (args === undefined) return { command, env, preset };
  return Array.isArray(args) && args.every(isText) ? { command, args, env, preset } : undefined;
}

export const agentDefinitions: ValueKind<Record<string, AgentDefinition>> = mapOf(
  `command, and any of args (a list), env (a map) and preset (${PRESET_NAMES.join(' or ')})`,
  definitionOf,
);
