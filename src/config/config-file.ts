// Parses the YAML config file. Errors name the file, the line and the key.
import { dirname } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type YAMLMap } from 'yaml';
import { messageOf, quote } from '../protocol/errors.js';
import { NAME_PATTERN, NAME_RULE } from '../protocol/names.js';
import { readAgent } from './agent-definitions.js';
import { readMcpServer } from './mcp-definitions.js';
import { readSetting } from './read-setting.js';
import { SETTING_KEYS, SettingsError, type SettingKey } from './settings.js';
import { readTerminalAgent } from './terminal-agents.js';

export type PartialSettings = Partial<Record<SettingKey, unknown>>;

/**
 * Settings whose entries are validated one by one, so that an error names the entry and its line.
 */
const DEFINITIONS = [
  ['agents', readAgent],
  ['mcpServers', readMcpServer],
  ['terminalAgents', readTerminalAgent],
] as const;

function decode(bytes: Buffer, path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    // The decoder's error has no position or other detail to pass on.
    throw new SettingsError(`${path}: the config file is not UTF-8 text. Save it as UTF-8.`);
  }
}

function suggestion(key: string): string {
  const normalize = (text: string): string => text.toLowerCase().replace(/[^a-z.]/g, '');
  const lastSegment = (text: string): string | undefined => normalize(text).split('.').at(-1);
  const similar =
    SETTING_KEYS.find((known) => normalize(known) === normalize(key)) ??
    SETTING_KEYS.find((known) => lastSegment(known) === lastSegment(key));
  if (similar) return `Did you mean ${similar}?`;
  const section = key.slice(0, key.indexOf('.') + 1);
  const siblings = SETTING_KEYS.filter((known) => known.startsWith(section));
  const names = siblings.map((known) => known.slice(section.length).split('.')[0]);
  return `Known here: ${[...new Set(names)].join(', ') || 'nothing'}`;
}

export function parseConfigFile(bytes: Buffer, path: string): PartialSettings {
  // YAML counts a lone CR as a line break, but the library does not.
  const text = decode(bytes, path).replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  // The failsafe schema keeps scalars as text, so a node named 007 or a label 1.10 stays intact.
  const options = { lineCounter, prettyErrors: false, schema: 'failsafe', uniqueKeys: false };
  // The library's warnings are silenced because they quote the file, which may contain a secret.
  const document = parseDocument(text, { ...options, logLevel: 'error' });
  const locate = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) throw new SettingsError(`${locate(error.pos[0])}: not valid YAML: ${error.message}`);

  const given: PartialSettings = {};
  const isEmpty = (node: unknown): boolean =>
    !isNode(node) ||
    (isScalar(node) && node.type === 'PLAIN' && /^(?:|~|null)$/.test(node.source ?? ''));
  const valueOf = (node: unknown, source: string): unknown => {
    try {
      const value: unknown = isNode(node) ? node.toJS(document) : node;
      // This throws if a YAML alias has made the value circular.
      JSON.stringify(value);
      return value;
    } catch (cause) {
      // The parser's further lines quote the file.
      throw new SettingsError(`${source}: ${messageOf(cause).split('\n', 1)[0]}`);
    }
  };
  const readMap = (map: YAMLMap, prefix: string): void => {
    for (const { key: keyNode, value } of map.items) {
      const name = prefix + String(keyNode);
      const line = locate(isNode(keyNode) ? keyNode.range?.[0] : 0);
      const [section, read] = DEFINITIONS.find(([each]) => each === name.split('.')[0]) ?? [];
      if (name === section && isMap(value)) {
        readMap(value, `${section}.`);
        continue;
      }
      if (section && read && name !== section) {
        const [id, source] = [name.slice(section.length + 1), `${line}: ${name}`];
        if (Object.hasOwn(given[section] ?? {}, id))
          throw new SettingsError(`${source} is set twice`);
        if (!NAME_PATTERN.test(id))
          throw new SettingsError(`${source}: its id must be ${NAME_RULE}`);
        const definition = read(valueOf(value, source), dirname(path), id);
        if (typeof definition === 'string') throw new SettingsError(`${source} ${definition}`);
        given[section] = { ...Object(given[section]), [id]: definition };
        continue;
      }
      const key = SETTING_KEYS.find((known) => known === name);
      const isSection = SETTING_KEYS.some((known) => known.startsWith(`${name}.`));
      const source = `${line}: ${name}`;
      if (!key && !isSection) {
        throw new SettingsError(`${line}: ${quote(name)} is not a setting. ${suggestion(name)}`);
      }
      if (isEmpty(value)) continue;
      if (key && key in given) throw new SettingsError(`${source} is set twice`);
      const sourceOfEntry = (index: number): string => {
        const entry = isSeq(value) ? value.items[index] : undefined;
        return isNode(entry) ? `${locate(entry.range?.[0])}: ${name}` : source;
      };
      if (key)
        given[key] = readSetting(key, valueOf(value, source), source, dirname(path), sourceOfEntry);
      else if (isMap(value)) readMap(value, `${name}.`);
      else throw new SettingsError(`${source} must hold settings. ${suggestion(`${name}.`)}`);
    }
  };
  const { contents } = document;
  if (isMap(contents)) readMap(contents, '');
  else if (!isEmpty(contents)) {
    throw new SettingsError(`${locate(contents?.range[0])}: expected settings, as "key: value"`);
  }
  return given;
}
