import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { readSetting } from '../../../src/config/read-setting.js';
import { SETTING_KEYS, SettingsError } from '../../../src/config/settings.js';
import { duration, size } from '../../../src/config/values.js';
import { ownerOfAddress, splitServers, withoutCredentials } from '../../../src/protocol/address.js';
import { anyText, joined, mutated } from '../../support/fuzz-inputs.js';

const key = fc.constantFrom(...SETTING_KEYS);

describe('a config file', () => {
  const { yaml } = fc.letrec((tie) => ({
    yaml: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(
        '1',
        '5s',
        '2MiB',
        'true',
        'a=b',
        '~',
        '',
        '"x"',
        '*a',
        '&a [*a]',
        '&a b',
        '!!binary aa',
        '!!set {a}',
        '|\n  x',
      ),
      fc.array(tie('yaml'), { maxLength: 2 }).map((items) => `[${items.join(', ')}]`),
      fc
        .tuple(
          fc.constantFrom('command', 'env', 'url', 'args', '__proto__', '<<', '[a]', '*a '),
          tie('yaml'),
        )
        .map(([name, value]) => `{${name}: ${value}}`),
    ),
  }));
  const name = fc.oneof(
    key,
    key.map((each) => each.replace('.', ':\n  ')),
    fc.constantFrom('agents.a', 'mcpServers.a', 'limits'),
  );
  const file = joined(
    fc.tuple(name, yaml).map(([each, value]) => `${each}: ${value}\n`),
    3,
  );

  function outcome(bytes) {
    try {
      return parseConfigFile(bytes, '/config.yaml');
    } catch (error) {
      if (!(error instanceof SettingsError)) throw error;
      expect(error.message).toMatch(/^\/config\.yaml(?::[1-9]\d*: |: .* not UTF-8)/);
      return error.message;
    }
  }

  it('yields known settings or a located error for any bytes', () =>
    fc.assert(
      fc.property(mutated(file), (bytes) => {
        const given = outcome(bytes);
        if (typeof given !== 'string')
          expect(SETTING_KEYS).toEqual(expect.arrayContaining(Object.keys(given)));
      }),
    ));

  it('parses the same with a byte order mark and CRLF line ends', () =>
    fc.assert(
      fc.property(file, (text) => {
        const saved = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`);
        expect(outcome(saved)).toEqual(outcome(Buffer.from(text)));
      }),
    ));

  it("keeps a secret in doubled braces out of Node's warnings", () => {
    const warn = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warn.mockRestore());
    expect(outcome(Buffer.from('nats.url: {{hunter2}}'))).toMatch(/^(?!.*hunter2).*must be/);
    expect(warn).not.toHaveBeenCalled();
  });

  it('is rejected with its line when an alias makes a value circular', () =>
    expect(outcome(Buffer.from('node: &a [*a]'))).toMatch(/:1: node/));
});

describe('a value', () => {
  it('is either accepted or rejected with its name, for any text or JSON', () =>
    fc.assert(
      fc.property(
        key,
        fc.oneof(anyText, fc.json({ maxDepth: 2 }), fc.jsonValue({ maxDepth: 2 })),
        (name, given) => {
          let value;
          try {
            value = readSetting(name, given, name);
          } catch (error) {
            return void expect(error.message).toContain(`${name} must be `);
          }
          if (typeof value === 'number') expect(Number.isSafeInteger(value)).toBe(true);
        },
      ),
    ));

  it('is its number times its unit, if that is within its bounds', () => {
    const [bytes, time] = [size(10, 5e6), duration(10)];
    const units = fc.constantFrom(
      [bytes, '', 1],
      [bytes, 'KB', 1000],
      [bytes, ' kib', 1024],
      [bytes, 'MiB', 1 << 20],
      [time, 'ms', 1],
      [time, 'm', 60_000],
      [time, '', NaN],
      [time, 'constructor', NaN],
    );
    fc.assert(
      fc.property(units, fc.nat(6000), ([kind, unit, factor], number) => {
        const value = number * factor;
        const fits = value >= 10 && (kind === time || value <= 5e6);
        expect(kind.read(`${number}${unit}`, '.')).toBe(fits ? value : undefined);
      }),
    );
  });

  it('parses the same from KEY=VALUE text as from a map', () =>
    fc.assert(
      fc.property(
        fc.dictionary(
          fc.stringMatching(/^\w+$/),
          anyText.map((text) => text.replaceAll(',', '=')),
          { minKeys: 1 },
        ),
        (map) => {
          const text = Object.entries(map)
            .map((pair) => pair.join('='))
            .join(',');
          expect(readSetting('labels', text, 'labels')).toEqual(
            readSetting('labels', map, 'labels'),
          );
        },
      ),
    ));
});

describe('an address', () => {
  it('is split into its servers, and displayed without any part of a password', () => {
    const server = fc.record({
      password: fc.option(joined(fc.constantFrom(...'p,@:%#?'), 6)),
      host: fc.constantFrom('host', 'host:4222', '[::1]:4222'),
      scheme: fc.constantFrom('nats://', 'tls://'),
    });
    fc.assert(
      fc.property(fc.array(server, { minLength: 1, maxLength: 3 }), (servers) => {
        const each = servers.map(
          ({ scheme, password, host }) =>
            `${scheme}${password === null ? '' : `owner.ann:${password}@`}${host}`,
        );
        const address = readSetting('nats.url', each, 'nats.url');
        expect(splitServers(address)).toEqual(each);
        expect(withoutCredentials(address)).toBe(
          servers.map(({ scheme, host }) => scheme + host).join(),
        );
        expect(ownerOfAddress(address)).toBe(servers[0].password === null ? undefined : 'ann');
      }),
    );
  });
});
