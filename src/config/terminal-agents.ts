// The `terminalAgents` setting: rules that tell what an agent in a terminal is doing.
import * as z from 'zod/mini';
import { isPlainObject } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import { compilePattern } from '../vt/text/pattern.js';
import { readDefinition, type Problems } from './definitions.js';
import { mapOf, scalar, type SchemaKind } from './schemas.js';
import { count, flag } from './values.js';

const STATES = ['starting', 'working', 'blocked', 'idle'] as const;
const MAX_RULES = 64;
const MAX_LINES = 100;

/** A rule applies if all its patterns match. */
export interface StateRule {
  state: (typeof STATES)[number];
  title?: string;
  screen?: string;
  /** How many non-blank lines, from the bottom of the screen, `screen` is matched against. */
  lines?: number;
}

export interface TerminalAgentDefinition {
  /** Names of programs or scripts. One with a slash is a part of a path. */
  programs?: string[];
  /** Options, or first arguments, with which the program has no interface. */
  batchArgs?: string[];
  rules?: StateRule[];
  /** Drops the built-in definition of this id, instead of adding to it. */
  replace?: boolean;
  hooks?: boolean;
}

const names = (): z.ZodMiniOptional<z.ZodMiniArray<z.ZodMiniString>> =>
  z.optional(z.array(z.string().check(z.minLength(1))));

const RULE_PROBLEMS: Problems = {
  notAMap: 'must be a map with a state, and a title or a screen',
  fields: {
    state: `needs a state that is one of ${STATES.join(', ')}`,
    title: 'has a title that is not a pattern. Put it in single quotes',
    screen: 'has a screen that is not a pattern. Put it in single quotes',
    lines: `has lines that is not a number from 1 to ${MAX_LINES}`,
  },
  incomplete: 'is not valid',
};

const PROBLEMS: Problems = {
  notAMap: 'must be a map with programs and rules',
  fields: {
    programs: 'has programs that are not a list of names, such as [aider]',
    batchArgs: 'has batchArgs that are not a list, such as [--message]',
    rules: `has rules that are not a list of at most ${MAX_RULES}`,
    replace: 'has a replace that is not true or false',
    hooks: 'has a hooks that is not true or false',
  },
  incomplete: 'is not valid',
};

function patternProblem(field: string, pattern: string | undefined): string | undefined {
  try {
    if (pattern !== undefined) compilePattern(pattern, true);
    return undefined;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return `has a ${field} that is not a usable RE2 expression: ${String(error.details?.problem)}`;
  }
}

function readRule(given: unknown): StateRule | string {
  const pattern = z.optional(z.string().check(z.minLength(1)));
  const schema = z.strictObject({
    state: z.enum(STATES),
    title: pattern,
    screen: pattern,
    lines: z.optional(scalar(count(1, MAX_LINES), '')),
  });
  const rule = readDefinition(schema, given, RULE_PROBLEMS);
  if (typeof rule === 'string') return rule;
  if (rule.lines && !rule.screen) return 'has lines, but no screen';
  return patternProblem('title', rule.title) ?? patternProblem('screen', rule.screen) ?? rule;
}

/** The agents that have built-in rules, in src/terminal/agents/built-in-rules.ts. */
const BUILT_IN_IDS = ['claude', 'codex', 'gemini', 'opencode', 'qwen'] as const;
export type BuiltInId = (typeof BUILT_IN_IDS)[number];

/** Returns the definition, or a description of its problem. */
export function readTerminalAgent(
  given: unknown,
  _directory: string,
  id?: string,
): TerminalAgentDefinition | string {
  const schema = z.strictObject({
    programs: names(),
    batchArgs: names(),
    rules: z.optional(z.array(z.unknown()).check(z.maxLength(MAX_RULES))),
    replace: z.optional(scalar(flag, '')),
    hooks: z.optional(scalar(flag, '')),
  });
  const definition = readDefinition(schema, given, PROBLEMS);
  if (typeof definition === 'string') return definition;
  const rules: StateRule[] = [];
  for (const each of definition.rules ?? []) {
    const rule = readRule(each);
    if (typeof rule === 'string') return `has a rule, number ${rules.length + 1}, that ${rule}`;
    rules.push(rule);
  }
  const isNew = id !== undefined && !BUILT_IN_IDS.some((each) => each === id);
  if (isNew && (!definition.programs?.length || rules.length === 0))
    return `needs programs and rules, because it is not one of ${BUILT_IN_IDS.join(', ')}`;
  return { ...definition, rules };
}

export const terminalAgentDefinitions: SchemaKind<Record<string, TerminalAgentDefinition>> = mapOf(
  'any of programs and batchArgs (lists), replace and hooks (true or false), and rules (a list, each with a state, and RE2 patterns as title or screen)',
  (directory) =>
    z.pipe(
      z.transform((given: unknown): unknown => readTerminalAgent(given, directory)),
      z.custom<TerminalAgentDefinition>(isPlainObject),
    ),
);
