// Reads an agent's settings, which are JSON with comments and trailing commas.
// Its main file can't be bundled.
import { parse, type ParseError } from 'jsonc-parser/lib/esm/main.js';
import { isPlainObject } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { LaunchContext } from './adapter.js';

export type JsonSettings = Record<string, unknown>;

/** `source` names the file or the variable, for the error. */
export function parseSettings(text: string | undefined, source: string): JsonSettings {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const settings: unknown = parse(text ?? '', errors, options) ?? {};
  if (errors.length === 0 && isPlainObject(settings)) return settings;
  throw new HoldfastError(
    'forbidden',
    `${source} is not a valid JSON object, so the permissions in it can't be kept. Fix it, and prompt again.`,
  );
}

/** A file that is not there has no settings. */
export function readSettings(start: LaunchContext, path: string): JsonSettings {
  const text = start.readFile(path);
  if (text !== undefined || !start.exists(path)) return parseSettings(text, path);
  throw new HoldfastError(
    'forbidden',
    `${path} can't be read, so the permissions in it can't be kept. It must be a file of at most 4 MiB.`,
  );
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
