// The kinds of value that a setting can have. Each reads YAML's values and a variable's text alike.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isPlainObject } from '../protocol/codec.js';
import { splitServers } from '../protocol/address.js';
import { NAME_PATTERN, NAME_RULE } from '../protocol/names.js';

export interface ValueKind<T> {
  /** Completes "must be …". */
  expected: string;
  /** Gives `undefined` for a value of another kind. Paths are relative to `directory`. */
  read(given: unknown, directory: string): T | undefined;
}

function scalar(given: unknown): string | undefined {
  return ['string', 'number', 'boolean'].includes(typeof given) ? String(given).trim() : undefined;
}

export function matching(pattern: RegExp, expected: string): ValueKind<string> {
  return {
    expected,
    read(given) {
      const value = scalar(given);
      return value !== undefined && pattern.test(value) ? value : undefined;
    },
  };
}

export const name = matching(NAME_PATTERN, NAME_RULE);

export const path: ValueKind<string> = {
  expected: 'a path',
  read(given, directory) {
    const value = scalar(given)?.replace(/^~(?=\/|$)/, () => homedir());
    return value ? resolve(directory, value) : undefined;
  },
};

export const flag: ValueKind<boolean> = {
  expected: 'true or false',
  read(given) {
    const value = scalar(given) ?? '';
    if (/^(?:true|yes|on|1)$/i.test(value)) return true;
    return /^(?:false|no|off|0)$/i.test(value) ? false : undefined;
  },
};

function measured(
  units: Record<string, number>,
  min: number,
  max: number,
  expected: string,
): ValueKind<number> {
  return {
    expected,
    read(given) {
      const [, digits, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(scalar(given) ?? '') ?? [];
      const factor = Object.hasOwn(units, unit.toLowerCase()) ? units[unit.toLowerCase()] : NaN;
      const value = Number(digits) * (factor ?? NaN);
      // Without a unit a fraction is a mistake: 2.048 may well mean 2048.
      if (unit === '' && digits?.includes('.')) return undefined;
      return value >= min && value <= max ? Math.round(value) : undefined;
    },
  };
}

export function count(min: number, max: number): ValueKind<number> {
  return measured({ '': 1 }, min, max, `a whole number from ${min} to ${max}`);
}

const SIZE_UNITS = {
  ...{ '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 },
  ...{ kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 },
};

export function size(min: number, max = Number.MAX_SAFE_INTEGER): ValueKind<number> {
  const bounds = max === Number.MAX_SAFE_INTEGER ? `at least ${min}` : `${min} to ${max}`;
  return measured(SIZE_UNITS, min, max, `a size such as 512KiB or 2GB (${bounds} bytes)`);
}

const TIME_UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** In milliseconds. A unit is required, since a bare number could mean either that or seconds. */
export function duration(minMs = 0): ValueKind<number> {
  const least = minMs > 0 ? `, of at least ${minMs}ms` : '';
  const expected = `a time with its unit, such as 500ms, 30s, 5m, 2h or 7d${least}`;
  return measured(TIME_UNITS, minMs, Number.MAX_SAFE_INTEGER, expected);
}

export const pairs: ValueKind<Record<string, string>> = {
  expected: 'a map of names to text, or KEY=VALUE,KEY=VALUE',
  read(given) {
    if (Array.isArray(given)) return undefined;
    const entries =
      typeof given === 'object' && given !== null
        ? Object.entries(given)
        : (scalar(given) ?? '').split(',').map((pair) => pair.split(/=(.*)/s));
    const read = entries.map(([key, value]) => [key?.trim(), scalar(value)]);
    return read.every(([key, value]) => key && value !== undefined)
      ? Object.fromEntries(read)
      : undefined;
  },
};

export function listOf<T>(item: ValueKind<T>): ValueKind<T[]> {
  return {
    expected: `a list, or items with commas between them, each ${item.expected}`,
    read(given, directory) {
      const items = Array.isArray(given) ? given : scalar(given)?.split(',');
      const read = items?.map((each) => item.read(each, directory));
      return read?.every((each) => each !== undefined) ? read : undefined;
    },
  };
}

/** For a limit, where an empty list could be meant as either none or any. */
export function someOf<T>(item: ValueKind<T>): ValueKind<T[]> {
  const list = listOf(item);
  return {
    expected: `${list.expected}, and not empty`,
    read(given, directory) {
      const items = list.read(given, directory);
      return items?.length ? items : undefined;
    },
  };
}

/** Several servers come out with commas between them. */
export const natsAddress: ValueKind<string> = {
  expected: 'an address such as nats://user:password@host:4222, or a list of them',
  read(given) {
    const servers = [given]
      .flat()
      .flatMap((each) => splitServers(scalar(each)?.replace(/,\s+/g, ',') ?? ''));
    const valid = servers.every((each) => /^(?:(?:nats|tls):\/\/)?[^\s/]+\/?$/.test(each));
    return valid && servers.length > 0 ? servers.join(',') : undefined;
  },
};

export const host = matching(/^(?:[\w.-]+|[\da-f:.]+)$/i, 'a host name or an address');

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The setting's own message says what is expected.
    return undefined;
  }
}

/** Names, each with a map of its own. A variable holds it as JSON. */
export function mapOf<T>(
  fields: string,
  readOne: ValueKind<T>['read'],
): ValueKind<Record<string, T>> {
  return {
    expected: `a map of names, each to ${fields}`,
    read(given, directory) {
      const map = typeof given === 'string' ? fromJson(given) : given;
      if (!isPlainObject(map)) return undefined;
      const read = Object.entries(map).map(([key, each]) => [
        key,
        NAME_PATTERN.test(key) && readOne(each, directory),
      ]);
      return read.every(([, value]) => value) ? Object.fromEntries(read) : undefined;
    },
  };
}
