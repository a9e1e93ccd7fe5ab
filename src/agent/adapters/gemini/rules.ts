// Reads the rules in Gemini CLI's policy files.
import { parse } from 'smol-toml';
import * as z from 'zod';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import type { LaunchContext } from '../adapter.js';

export const SHELL = 'run_shell_command';

const OLD_NAMES = new Map([
  ['ShellTool', SHELL],
  ['search_file_content', 'grep_search'],
]);

/** The priorities of the rules that Gemini derives from its settings. */
export const PRIORITIES = { confirmed: 350, allowed: 300, core: 250, servers: 100 };

const stringOrList = z.union([z.string(), z.array(z.string())]);

/** Unknown fields are preserved, so that only Gemini needs to understand them. */
const rule = z.looseObject({
  toolName: stringOrList,
  decision: z.enum(['allow', 'deny', 'ask_user']),
  priority: z.int().min(0).max(999),
  modes: z.array(z.string()).optional(),
  argsPattern: z.string().optional(),
  commandPrefix: stringOrList.optional(),
  commandRegex: z.string().optional(),
});
export type Rule = z.output<typeof rule>;

const policy = z.object({
  rule: z.array(rule).default([]),
  safety_checker: z.array(z.looseObject({ toolName: stringOrList })).default([]),
});
export type Policy = z.output<typeof policy> & { path: string };

function readPolicy(context: LaunchContext, path: string): Policy {
  try {
    const text = z.string().parse(context.readFile(path));
    return { ...policy.parse(parse(text)), path };
  } catch {
    // Gemini would skip the whole file, and under ACP it would not report that.
    throw new HoldfastError(
      'forbidden',
      `Gemini CLI's policy ${quote(path)} can't be read, so its deny rules can't be enforced. It must be TOML, and each rule needs a toolName, a decision and a priority from 0 to 999.`,
    );
  }
}

/** Each path is a file, or a directory of files. */
export function policiesAt(context: LaunchContext, paths: string[]): Policy[] {
  return paths
    .flatMap((path) => {
      const names = context.listDirectory(path);
      return names.length > 0 ? names.map((name) => `${path}/${name}`) : path;
    })
    .filter((path) => path.endsWith('.toml') && context.exists(path))
    .map((path) => readPolicy(context, path));
}

export function currentName(toolName: string): string {
  return OLD_NAMES.get(toolName) ?? toolName;
}

export function hasPattern({ argsPattern, commandPrefix, commandRegex }: Partial<Rule>): boolean {
  return Boolean(argsPattern || commandPrefix || commandRegex);
}

/** Parses an entry of a tool list in the settings: a tool name, or `ShellTool(command prefix)`. */
export function readEntry(entry: string): { toolName: string; commandPrefix?: string } {
  const [, name = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
  const toolName = currentName(name);
  return { toolName, commandPrefix: (toolName === SHELL && prefix) || undefined };
}
