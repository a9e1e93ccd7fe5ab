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

/** The priorities that Gemini gives to the rules that it makes of its settings. */
export const PRIORITIES = { confirmed: 350, allowed: 300, core: 250, servers: 100 };

const texts = z.union([z.string(), z.array(z.string())]);

/** The other fields are passed on, so only Gemini needs to understand them. */
const rule = z.looseObject({
  toolName: texts,
  decision: z.enum(['allow', 'deny', 'ask_user']),
  priority: z.int().min(0).max(999),
  modes: z.array(z.string()).optional(),
  argsPattern: z.string().optional(),
  commandPrefix: texts.optional(),
  commandRegex: z.string().optional(),
});
export type Rule = z.output<typeof rule>;

const policy = z.object({
  rule: z.array(rule).default([]),
  safety_checker: z.array(z.looseObject({ toolName: texts })).default([]),
});
export type Policy = z.output<typeof policy> & { path: string };

function readPolicy(start: LaunchContext, path: string): Policy {
  try {
    const text = z.string().parse(start.readFile(path));
    return { ...policy.parse(parse(text)), path };
  } catch {
    // Gemini would skip the whole file, and under ACP tell nobody.
    throw new HoldfastError(
      'forbidden',
      `Gemini CLI's policy ${quote(path)} can't be read, so the denies in it can't be kept. It must be TOML, and each rule needs a toolName, a decision and a priority from 0 to 999.`,
    );
  }
}

/** Each path is a file, or a directory of files. */
export function policiesAt(start: LaunchContext, paths: string[]): Policy[] {
  return paths
    .flatMap((path) => {
      const names = start.listDirectory(path);
      return names.length > 0 ? names.map((name) => `${path}/${name}`) : path;
    })
    .filter((path) => path.endsWith('.toml') && start.exists(path))
    .map((path) => readPolicy(start, path));
}

export function currentName(toolName: string): string {
  return OLD_NAMES.get(toolName) ?? toolName;
}

export function hasPattern({ argsPattern, commandPrefix, commandRegex }: Partial<Rule>): boolean {
  return Boolean(argsPattern || commandPrefix || commandRegex);
}

/** An entry of a list in the settings is a tool's name, or the shell's with the start of a command in brackets. */
export function readEntry(entry: string): { toolName: string; commandPrefix?: string } {
  const [, name = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
  const toolName = currentName(name);
  return { toolName, commandPrefix: (toolName === SHELL && prefix) || undefined };
}
