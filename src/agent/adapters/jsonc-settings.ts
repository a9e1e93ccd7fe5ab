// Reads an agent's settings, which are JSON with comments and trailing commas.
import { isPlainObject } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Start } from './adapter.js';

export type Settings = Record<string, unknown>;

// An unclosed string or comment reaches to the end, so that no text is scanned twice.
const STRING = /("(?:[^"\\]|\\.?)*"?)/.source;
const COMMENTS = new RegExp(`${STRING}|//[^\\r\\n]*|/\\*[^]*?(?:\\*/|$)`, 'g');
const LAST_COMMAS = new RegExp(`${STRING}|,(?=\\s*[}\\]])`, 'g');

/** `source` names the file or the variable, for the error. */
export function parseSettings(text: string | undefined, source: string): Settings {
  let settings: unknown;
  try {
    settings = JSON.parse(text?.replace(COMMENTS, '$1').replace(LAST_COMMAS, '$1').trim() || '{}');
  } catch {
    // The parser's message quotes the text, which may hold a key.
  }
  if (isPlainObject(settings)) return settings;
  throw new HoldfastError(
    'forbidden',
    `${source} is not a valid JSON object, so the permissions in it can't be kept. Fix it, and prompt again.`,
  );
}

/** A file that is not there has no settings. */
export function readSettings(start: Start, path: string): Settings {
  const text = start.readFile(path);
  if (text !== undefined || !start.exists(path)) return parseSettings(text, path);
  throw new HoldfastError(
    'forbidden',
    `${path} can't be read, so the permissions in it can't be kept. It must be a file of at most 4 MiB.`,
  );
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
