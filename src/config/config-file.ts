// Reads the YAML config file. Every error names the file, the line and the key.
import { dirname } from 'node:path';
import { isMap, isNode, isScalar, LineCounter, parseDocument, type YAMLMap } from 'yaml';
import { messageOf, quote } from '../protocol/errors.js';
import { NAME_PATTERN, NAME_RULE } from '../protocol/names.js';
import { readAgent } from './agent-definitions.js';
import { readMcpServer } from './mcp-definitions.js';
import { readSetting, SETTING_KEYS, SettingsError, type SettingKey } from './settings.js';

export type PartialSettings = Partial<Record<SettingKey, unknown>>;

/** The settings whose entries are read one at a time, so that an error names the entry and its line. */
const DEFINITIONS = [
  ['agents', readAgent],
  ['mcpServers', readMcpServer],
] as const;

/** Windows tools save UTF-16, with a mark that says so. */
function decode(bytes: Buffer, path: string): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
  const line = text.split('\n').findIndex((each) => /^[^#]*[\uFFFD\0]/.test(each)) + 1;
  if (line > 0)
    throw new SettingsError(`${path}:${line}: this is not UTF-8. Save the file as that`);
  return text;
}

function suggestion(key: string): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[^a-z.]/g, '');
  const last = (text: string): string | undefined => plain(text).split('.').at(-1);
  const like =
    SETTING_KEYS.find((known) => plain(known) === plain(key)) ??
    SETTING_KEYS.find((known) => last(known) === last(key));
  if (like) return `Did you mean ${like}?`;
  const section = key.slice(0, key.indexOf('.') + 1);
  const siblings = SETTING_KEYS.filter((known) => known.startsWith(section));
  const names = siblings.map((known) => known.slice(section.length).split('.')[0]);
  return `Known here: ${[...new Set(names)].join(', ') || 'nothing'}`;
}

export function parseConfigFile(bytes: Buffer, path: string): PartialSettings {
  const lineCounter = new LineCounter();
  // Every scalar stays text, so that a node named 007 or a label of 1.10 is not made a number.
  const options = { lineCounter, prettyErrors: false, schema: 'failsafe', uniqueKeys: false };
  // The library's own warnings quote the file, which may hold a secret.
  const document = parseDocument(decode(bytes, path), { ...options, logLevel: 'error' });
  const at = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) throw new SettingsError(`${at(error.pos[0])}: not valid YAML: ${error.message}`);

  const given: PartialSettings = {};
  const isEmpty = (node: unknown): boolean =>
    !isNode(node) ||
    (isScalar(node) && node.type === 'PLAIN' && /^(?:|~|null)$/.test(node.source ?? ''));
  const valueOf = (node: unknown, where: string): unknown => {
    try {
      const value: unknown = isNode(node) ? node.toJS(document) : node;
      // This throws if an alias has made the value hold itself.
      JSON.stringify(value);
      return value;
    } catch (cause) {
      throw new SettingsError(`${where}: ${messageOf(cause).split('\n', 1)[0]}`);
    }
  };
  const readMap = (map: YAMLMap, prefix: string): void => {
    for (const { key: keyNode, value } of map.items) {
      const name = prefix + String(keyNode);
      const line = at(isNode(keyNode) ? keyNode.range?.[0] : 0);
      const [section, read] = DEFINITIONS.find(([each]) => each === name.split('.')[0]) ?? [];
      if (name === section && isMap(value)) {
        readMap(value, `${section}.`);
        continue;
      }
      if (section && read && name !== section) {
        const [id, where] = [name.slice(section.length + 1), `${line}: ${name}`];
        if (Object.hasOwn(given[section] ?? {}, id))
          throw new SettingsError(`${where} is set twice`);
        if (!NAME_PATTERN.test(id))
          throw new SettingsError(`${where}: its id must be ${NAME_RULE}`);
        const definition = read(valueOf(value, where), dirname(path));
        if (typeof definition === 'string') throw new SettingsError(`${where} ${definition}`);
        given[section] = { ...Object(given[section]), [id]: definition };
        continue;
      }
      const key = SETTING_KEYS.find((known) => known === name);
      const isSection = SETTING_KEYS.some((known) => known.startsWith(`${name}.`));
      const where = `${line}: ${name}`;
      if (!key && !isSection) {
        throw new SettingsError(`${line}: ${quote(name)} is not a setting. ${suggestion(name)}`);
      }
      if (isEmpty(value)) continue;
      if (key && key in given) throw new SettingsError(`${where} is set twice`);
      if (key) given[key] = readSetting(key, valueOf(value, where), where, dirname(path));
      else if (isMap(value)) readMap(value, `${name}.`);
      else throw new SettingsError(`${where} must hold settings. ${suggestion(`${name}.`)}`);
    }
  };
  const { contents } = document;
  if (isMap(contents)) readMap(contents, '');
  else if (!isEmpty(contents)) {
    throw new SettingsError(`${at(contents?.range[0])}: expected settings, as "key: value"`);
  }
  return given;
}
