// Validates the value of one setting with its zod schema, and words the error.
import { fromValueKind } from './schemas.js';
import { SETTINGS, SettingsError, type SettingKey } from './settings.js';
import { STRUCTURED_KINDS } from './structured-kinds.js';

/**
 * Validates one value. `source` names it in errors: a flag, a variable, or a file, line and key.
 * Relative paths resolve against `directory`.
 */
export function readSetting(
  key: SettingKey,
  given: unknown,
  source: string,
  directory = '.',
): unknown {
  const { kind } = SETTINGS[key];
  const { expected, schema } =
    typeof kind === 'function' ? kind(STRUCTURED_KINDS) : fromValueKind<unknown>(kind);
  const result = schema(directory).safeParse(given);
  if (result.success) return result.data;
  // These values may contain a secret, so the error does not repeat them.
  const shown = ['nats.url', 'url', 'token', 'agents', 'mcpServers'].includes(key)
    ? ''
    : `, not ${JSON.stringify(given).slice(0, 100)}`;
  throw new SettingsError(`${source} must be ${expected}${shown}`);
}
