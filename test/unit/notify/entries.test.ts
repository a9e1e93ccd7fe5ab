import { describe, expect, it } from 'vitest';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { describeReceiver, entryIdOf, revisionOf } from '../../../src/config/notify-entry.js';
import { readSetting } from '../../../src/config/read-setting.js';
import { checkNotifications } from '../../../src/local/doctor/notify-checks.js';

const SECRET = 'whsec_hunter2hunter2hunter2hunter2hunt';

const parse = (...entries) =>
  parseConfigFile(
    Buffer.from(`logLevel: info\nnotify:\n${entries.map((each) => `  - ${each}\n`).join('')}`),
    '/etc/hf/config.yaml',
  ).notify;

const WEBHOOK = `owner: me, webhook: 'https://host/hunter2', secret: ${SECRET}`;
const NTFY = "owner: me, ntfy: 'https://host/hunter2'";
const COMMAND = 'owner: me, command: [notify-send]';

describe('the notify setting', () => {
  it('reads each kind of receiver, with quiet defaults', () => {
    const defaults = {
      owner: 'me',
      details: false,
      buttons: false,
      delay: 5000,
      afterTyping: 30_000,
    };
    expect(parse(`{ ${WEBHOOK} }`, `{ ${NTFY} }`, `{ ${COMMAND} }`)).toEqual([
      { ...defaults, webhook: 'https://host/hunter2', secret: SECRET },
      { ...defaults, ntfy: 'https://host/hunter2' },
      { ...defaults, command: ['notify-send'] },
    ]);
  });

  it('reads every option, and the same from a variable', () => {
    const options =
      'name: phone, node: a, events: [approval, node], labels: { v: 1.10 }, details: yes, buttons: true, delay: 0s, afterTyping: 2m';
    const [entry] = parse(`{ owner: me, command: [./page, --now], ${options} }`);
    expect(entry).toEqual({
      ...{ owner: 'me', command: ['/etc/hf/page', '--now'], name: 'phone', node: 'a' },
      ...{ events: ['approval', 'node'], labels: { v: '1.10' }, details: true, buttons: true },
      ...{ delay: 0, afterTyping: 120_000 },
    });
    const json = JSON.stringify([{ ...entry, delay: '0s', afterTyping: '2m' }]);
    expect(readSetting('notify', json, 'HOLDFAST_NOTIFY')).toEqual([entry]);
  });

  it.each([
    ['hunter2', 'must be a map'],
    ["{ ntfy: 'https://host/hunter2' }", 'needs an owner'],
    ['{ owner: me, secret: hunter2 }', 'needs one of webhook, ntfy and command'],
    [`{ ${NTFY}, command: [x] }`, 'has both ntfy and command'],
    ["{ owner: me, webhook: 'https://host/hunter2' }", 'needs a secret'],
    ["{ owner: me, webhook: 'https://host', secret: whsec_hunter2 }", 'at least 16 bytes'],
    [`{ owner: me, webhook: 'ftp://host/hunter2', secret: ${SECRET} }`, 'has a webhook that'],
    [`{ owner: me, webhook: 'https://host', secret:${SECRET} }`, 'a space after each colon'],
    ['{ owner: me, ntfy: hunter2 }', 'has an ntfy that is not an address'],
    ["{ owner: me, ntfy: 'https://hunter2' }", 'with a topic'],
    [`{ ${NTFY}, token: 'hunter2 x' }`, 'has a token that'],
    [`{ ${NTFY}, secret: hunter2 }`, 'has "secret", which is not one of ntfy, token'],
    ['{ owner: me, command: curl hunter2 }', 'such as [notify-send]'],
    ['{ owner: me, command: [] }', 'such as [notify-send]'],
    [`{ ${NTFY}, events: [approvals] }`, 'some of approval, question'],
    [`{ ${NTFY}, events: [] }`, 'has events that'],
    [`{ ${NTFY}, delay: 5 }`, 'a time with its unit'],
    [`{ ${NTFY}, afterTyping: 2h }`, 'from 0s to 1h'],
    [`{ ${COMMAND}, events: [node] }`, 'the receiver of entry 1. Give it a name'],
  ])('rejects %s, naming the entry and the cause but no secret', (entry, cause) => {
    const read = () => parse(`{ ${COMMAND} }`, entry);
    expect(read).toThrow(/^\/etc\/hf\/config\.yaml:4: notify entry 2 (?!.*hunter2)/);
    expect(read).toThrow(cause);
  });

  it('rejects what is not a list, and too long a list', () => {
    expect(() => readSetting('notify', '[hunter2', 'X')).toThrow(/^X must be a list(?!.*hunter2)/);
    const many = Array.from({ length: 65 }, (_, index) => `{ ${COMMAND}, name: n${index} }`);
    expect(() => parse(...many)).toThrow('at most 64');
  });
});

describe("an entry's identity", () => {
  const idOf = (fields) => entryIdOf(parse(`{ ${fields} }`)[0]);

  it('survives edits of its options and credentials', () => {
    expect(idOf(`${WEBHOOK}AAAA, events: [node], details: true`)).toBe(idOf(WEBHOOK));
    expect(idOf("owner: me, ntfy: 'https://a:b@host/hunter2?auth=c', token: d")).toBe(idOf(NTFY));
  });

  it('survives a change of receiver only if it has a name', () => {
    expect(idOf(`${NTFY}, name: a`)).toBe(idOf(`${COMMAND}, name: a`));
    expect(idOf(NTFY)).not.toBe(idOf(NTFY.replace('hunter2', 'other')));
  });

  it('is never shared between owners, or between entries for different nodes', () => {
    const named = `${NTFY}, name: a`;
    expect(idOf(named.replace('owner: me', 'owner: you'))).not.toBe(idOf(named));
    expect(idOf(`${COMMAND}, node: a`)).not.toBe(idOf(`${COMMAND}, node: b`));
  });

  it('is described without its path, topic, password or arguments', () => {
    const entries = parse(
      `{ ${WEBHOOK} }`,
      "{ owner: me, ntfy: 'https://me:hunter2@host:8/hunter2' }",
      '{ owner: me, command: [/hunter2/curl, hunter2] }',
    );
    expect(entries.map(describeReceiver)).toEqual(['webhook host', 'ntfy host:8', 'command curl']);
  });
});

describe("doctor's check", () => {
  const notify = parse(`{ ${NTFY} }`);
  const status = { entry: '1', receiver: 'ntfy host', node: 'a', revision: revisionOf(notify[0]) };
  const check = (more) => checkNotifications({ notify }, [{ ...status, dropped: 0, ...more }]);

  it('tells working, failing, dropping and outdated entries apart', () => {
    expect(check({ state: 'delivering' })[0]).toBe('ok');
    expect(check({ state: 'failing', error: 'no' })).toEqual([
      'problem',
      expect.stringMatching(/: no\./),
    ]);
    expect(check({ dropped: 2 })).toEqual(['warning', expect.stringContaining('given up on 2')]);
    expect(check({ revision: 'old' })).toEqual([
      'warning',
      expect.stringContaining('up --restart'),
    ]);
  });
});
