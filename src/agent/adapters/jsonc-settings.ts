// Reads an agent's settings files, which are JSON with comments and trailing commas.

// The package's main entry point can't be bundled.
import { parse, type ParseError } from 'jsonc-parser/lib/esm/main.js';
import { isPlainObject } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { LaunchContext } from './adapter.js';

export type JsonSettings = Record<string, unknown>;

/** `source` names the file or environment variable, for the error message. */
export function parseSettings(text: string | undefined, source: string): JsonSettings {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const settings: unknown = parse(text ?? '', errors, options) ?? {};
  if (errors.length === 0 && isPlainObject(settings)) return settings;
  throw new HoldfastError(
    'forbidden',
    `${source} is not a valid JSON object, so Holdfast can't enforce the permissions in it. Fix it, and prompt again.`,
  );
}

/** A missing file counts as empty settings. */
export function readSettings(context: LaunchContext, path: string): JsonSettings {
  const text = context.readFile(path);
  if (text !== undefined || !context.exists(path)) return parseSettings(text, path);
  throw new HoldfastError(
    'forbidden',
    `${path} can't be read, so Holdfast can't enforce the permissions in it. It must be a file of at most 4 MiB.`,
  );
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
