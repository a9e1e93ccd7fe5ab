// The `agents` setting: agent definitions and the built-in presets.
import * as z from 'zod/mini';
import { processText, program, readDefinition, type Problems } from './definitions.js';
import { mapOf, pairs, type Schema, type SchemaKind } from './schemas.js';

export const PRESET_NAMES = ['claude', 'codex', 'gemini', 'copilot', 'qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

/** Each preset's program name on the PATH. */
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
  /** Defaults to the preset's arguments. */
  args?: string[];
  env: Record<string, string>;
  preset?: PresetName;
  /** The environment variable that tells the agent where its skills directory is. */
  skillsVariable?: string;
  /** The id of the mode in which the agent asks for permission before it acts. */
  askingMode?: string;
  /** The id of the authentication method to use at each start. */
  authMethod?: string;
}

function agentSchema(directory: string): Schema<AgentDefinition> {
  const fields = z.strictObject({
    command: z.nullish(program(directory)),
    args: z.optional(z.array(processText())),
    env: z.prefault(pairs.schema(directory), {}),
    preset: z.optional(z.enum(PRESET_NAMES)),
    skillsVariable: z.optional(z.string().check(z.regex(/^\w+$/))),
    askingMode: z.optional(processText()),
    authMethod: z.optional(processText()),
  });
  return z
    .pipe(
      fields,
      z.transform((agent) => ({
        ...agent,
        command: agent.command ?? (agent.preset ? PRESET_PROGRAMS[agent.preset] : ''),
      })),
    )
    .check(z.refine(({ command }) => command !== ''));
}

const PROBLEMS: Problems = {
  notAMap: 'must be a map with command or preset',
  fields: {
    command: "has a command that is not a program's name or path",
    args: 'has args that are not a list, such as [--acp]',
    env: `has an env that is not ${pairs.expected}`,
    preset: `has a preset that is not one of ${PRESET_NAMES.join(', ')}`,
    skillsVariable: "has a skillsVariable that is not an environment variable's name",
    askingMode: "has an askingMode that is not a mode's id",
    authMethod: "has an authMethod that is not a method's id",
  },
  incomplete: 'needs a command, or a preset',
};

/** Returns the definition, or a description of its problem. */
export function readAgent(given: unknown, directory: string): AgentDefinition | string {
  return readDefinition(agentSchema(directory), given, PROBLEMS);
}

export const agentDefinitions: SchemaKind<Record<string, AgentDefinition>> = mapOf(
  `command, and any of args (a list), env (a map), skillsVariable, askingMode, authMethod and preset (${PRESET_NAMES.join(', ')})`,
  agentSchema,
);
