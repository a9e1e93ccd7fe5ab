// Validates the value of one setting with its zod schema, and words the error.
import { EntryProblem, fromValueKind } from './schemas.js';
import { SETTINGS, SettingsError, type SettingKey } from './settings.js';
import { STRUCTURED_KINDS } from './structured-kinds.js';

/**
 * Validates one value. `source` names it in errors: a flag, a variable, or a file, line and key.
 * `sourceOfEntry` names one entry of a list. Relative paths resolve against `directory`.
 */
export function readSetting(
  key: SettingKey,
  given: unknown,
  source: string,
  directory = '.',
  sourceOfEntry = (_index: number): string => source,
): unknown {
  const { kind } = SETTINGS[key];
  const resolved =
    typeof kind === 'function' ? kind(STRUCTURED_KINDS) : fromValueKind<unknown>(kind);
  if ('readEntries' in resolved) {
    const read = resolved.readEntries(given, directory);
    if (!(read instanceof EntryProblem)) return read;
    const { index, problem } = read;
    throw new SettingsError(`${index === undefined ? source : sourceOfEntry(index)} ${problem}`);
  }
  const { expected, schema } = resolved;
  const result = schema(directory).safeParse(given);
  if (result.success) return result.data;
  // These values may contain a secret, so the error does not repeat them.
  const shown = ['nats.url', 'url', 'gateway.publicUrl', 'token', 'agents', 'mcpServers'].includes(
    key,
  )
    ? ''
    : `, not ${JSON.stringify(given).slice(0, 100)}`;
  throw new SettingsError(`${source} must be ${expected}${shown}`);
}
