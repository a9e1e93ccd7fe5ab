import { mkdirSync, writeFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { loadSettings } from '../../../src/config/load-settings.js';
import { readSetting } from '../../../src/config/read-setting.js';
import { SETTING_KEYS, SETTINGS } from '../../../src/config/settings.js';
import { inDirectory } from '../../support/directories.js';

const parse = (text) => parseConfigFile(Buffer.from(text), '/etc/hf/config.yaml');

describe('the config file', () => {
  it('reads sizes, times, paths and labels, nested or dotted', () => {
    const text =
      'node: 007\nhome: state\nlabels: {v: 1.10}\nnats.fetch: no\nlimits:\n  write: 1.5 KiB\n  retention: 2d\n  read:\n';
    expect(parse(text)).toEqual({
      ...{ node: '007', home: '/etc/hf/state', labels: { v: '1.10' }, 'nats.fetch': false },
      ...{ 'limits.write': 1536, 'limits.retention': 172_800_000 },
    });
  });

  it.each([
    ['empty', '', {}],
    ...['["nats://u:a,b@x:1", y:2]', 'nats://u:a,b@x:1, y:2'].map((url) => [
      `given several servers, as ${url}`,
      `nats.url: ${url}`,
      { 'nats.url': 'nats://u:a,b@x:1,y:2' },
    ]),
    ['only comments', '# nothing\n', {}],
    [
      'saved with CRLF and a byte order mark',
      '\ufeffnode: a\r\nowner: b\r\n',
      { node: 'a', owner: 'b' },
    ],
    ['saved with CR line ends', 'node: a\rowner: b\r', { node: 'a', owner: 'b' }],
  ])('may be %s', (_, text, settings) => {
    expect(parse(text)).toEqual(settings);
  });

  it.each([
    [
      'node: a\nlimits:\n  sessions: many\n',
      ':3: limits.sessions must be a whole number from 1 to 1000000, not "many"',
    ],
    ['limits:\n  sessions: 2.048\n', ':2: limits.sessions must be a whole number'],
    [
      'limits:\n\n  session_output: 1MB\n',
      ':3: "limits.session_output" is not a setting. Did you mean limits.sessionOutput?',
    ],
    ['retention: 1d\n', ':1: "retention" is not a setting. Did you mean limits.retention?'],
    ['nats:\n  colour: red\n', ':2: "nats.colour" is not a setting. Known here: url, nkey'],
    ['limits:\n  retention: 7\n', ':2: limits.retention must be a time with its unit'],
    ['limits: 5\n', ':1: limits must hold settings'],
    ['node: a\nnode: b\n', ':2: node is set twice'],
    ['node: [a]\n', ':1: node must be 1 to 63 letters'],
    ['node: a\n\tlimits: b\n', ':2: not valid YAML'],
    ['- node\n', ':1: expected settings'],
  ])('%j is rejected with its key and line', (text, message) => {
    expect(() => parse(text)).toThrow(`/etc/hf/config.yaml${message}`);
  });

  it.each([
    ['UTF-16', Buffer.from('\ufeffnode: a\r\n', 'utf16le')],
    ['Latin-1', Buffer.from('node: a\nhome: /caf\xe9\n', 'latin1')],
  ])('is rejected in %s, with advice to save it as UTF-8', (_, bytes) => {
    expect(() => parse(bytes)).toThrow('/etc/hf/config.yaml: the config file is not UTF-8 text');
  });

  it('does not repeat a password in an error', () => {
    expect(() => parse('nats:\n  url: http://me:hunter2@host\n')).toThrow(
      /^(?!.*hunter2).*nats\.url must be/,
    );
  });
});

describe('the settings', () => {
  beforeEach(() => {
    for (const name of Object.keys(process.env))
      if (/^(?:HOLDFAST|XDG)_/.test(name)) vi.stubEnv(name, undefined);
  });
  afterEach(() => void vi.unstubAllEnvs());

  it('come from flags, then the environment, then the file, then the defaults', () =>
    inDirectory(async (directory) => {
      mkdirSync(`${directory}/.config/holdfast`, { recursive: true });
      writeFileSync(
        `${directory}/.config/holdfast/config.yaml`,
        'node: file\nowner: file\nlogLevel: warn\n',
      );
      for (const [name, value] of Object.entries({
        HOME: directory,
        HOLDFAST_NODE: 'variable',
        HOLDFAST_OWNER: 'variable',
      }))
        vi.stubEnv(name, value);
      expect(
        await loadSettings({ flags: { node: { name: '--node', value: 'flag' } } }),
      ).toMatchObject({
        ...{ node: 'flag', owner: 'variable', logLevel: 'warn', 'limits.sessions': 2048 },
        home: `${directory}/.local/state/holdfast`,
      });
      vi.stubEnv('XDG_STATE_HOME', '/var/state');
      expect((await loadSettings()).home).toBe('/var/state/holdfast');
    }));

  it('have a valid default wherever the table gives one', async () => {
    const settings = await loadSettings({ config: '/dev/null' });
    for (const key of SETTING_KEYS.filter((each) => SETTINGS[each].defaultText))
      expect(settings[key], key).toBe(readSetting(key, SETTINGS[key].defaultText, key));
  });

  it('accept lists and maps in environment variables', async () => {
    vi.stubEnv('HOLDFAST_LABELS', 'zone=a, url=b=c');
    vi.stubEnv('HOLDFAST_GATEWAY_HOSTS', 'one, two');
    expect(await loadSettings({ config: '/dev/null' })).toMatchObject({
      labels: { zone: 'a', url: 'b=c' },
      'gateway.hosts': ['one', 'two'],
    });
  });

  it('name the environment variable or the file in an error', async () => {
    await expect(loadSettings({ config: '/no/such.yaml' })).rejects.toThrow(
      '/no/such.yaml: there is no such config file',
    );
    vi.stubEnv('HOLDFAST_LIMITS_SESSION_OUTPUT', 'lots');
    await expect(loadSettings({ config: '/dev/null' })).rejects.toThrow(
      'HOLDFAST_LIMITS_SESSION_OUTPUT must be a size',
    );
  });
});

describe('JSON in an environment variable', () => {
  const read = (key, value) => readSetting(key, JSON.stringify(value), 'VARIABLE', '/etc');

  it('defines agents, MCP servers and sandbox profiles, with defaults filled in', () => {
    expect(read('agents', { a: { preset: 'codex', env: { N: 1 } } })).toEqual({
      a: { command: 'codex-acp', preset: 'codex', env: { N: '1' } },
    });
    expect(read('mcpServers', { a: { command: 'a', env: null }, b: { url: 'http://b' } })).toEqual({
      a: { command: 'a', args: [], env: {}, configurable: [] },
      b: { url: 'http://b', headers: {} },
    });
    expect(read('sandbox.profiles', { a: {}, b: { network: true, read: 'x,/y' } })).toEqual({
      a: { network: false, read: [], write: [] },
      b: { network: true, read: ['/etc/x', '/y'], write: [] },
    });
  });

  it.each([
    ['agents', { a: {} }],
    ['agents', { 'not a name': { command: 'a' } }],
    ['mcpServers', { a: { url: 'http://a', command: 'a' } }],
    ['sandbox.profiles', { a: { netwrok: true } }],
    ['sandbox.profiles', []],
  ])('rejects %s of %j, and says what is expected', (key, value) => {
    expect(() => read(key, value)).toThrow('VARIABLE must be a map of names, each to ');
  });
});

describe('an agent in the config file', () => {
  const read = (text) => parseConfigFile(Buffer.from(text), '/etc/config.yaml').agents;

  it('resolves its command relative to the file, or takes it from its preset', () => {
    expect(
      read('agents.a: { command: bin/a, args: [--port, 80] }\nagents:\n  b: { preset: qwen }'),
    ).toEqual({
      a: { command: '/etc/bin/a', args: ['--port', '80'], env: {} },
      b: { command: 'qwen', preset: 'qwen', env: {} },
    });
  });

  it.each([
    ['{ comand: x }', 'has "comand"'],
    ['{ preset: qwn }', 'has a preset'],
    ['{ env: { KEY: secret } }', 'needs a command'],
    ['{ command: x, args: --acp }', 'has args'],
  ])('is rejected as %s, with its line and the problem', (value, fault) => {
    expect(() => read(`agents:\n  a: ${value}`)).toThrow(`config.yaml:2: agents.a ${fault}`);
  });
});

describe('an MCP server', () => {
  const read = (text) => parseConfigFile(Buffer.from(text), '/etc/config.yaml').mcpServers;

  it('has a command or a url', () => {
    expect(
      read(
        'mcpServers:\n  a: { command: bin/a, args: [1], configurable: KEY }\n  b: { url: "http://b/mcp", headers: { X: 1 } }',
      ),
    ).toEqual({
      a: { command: '/etc/bin/a', args: ['1'], env: {}, configurable: ['KEY'] },
      b: { url: 'http://b/mcp', headers: { X: '1' } },
    });
  });

  it.each([
    ['{ url: "http://b", command: x }', 'has "command"'],
    ['{ url: b }', 'has a url'],
    ['{ env: { KEY: secret } }', 'needs a command'],
    ['{ command: x, env: [a] }', 'has an env'],
    ['{ command: x, configurable: [a-b] }', 'has a configurable'],
  ])('is rejected as %s, with its line and the problem', (value, fault) => {
    expect(() => read(`mcpServers:\n  a: ${value}`)).toThrow(
      `config.yaml:2: mcpServers.a ${fault}`,
    );
  });
});
