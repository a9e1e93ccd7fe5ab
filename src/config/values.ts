// The kinds of setting that are a single piece of text: names, paths, flags, sizes and durations.
//
// Every CLI command reads some of these, from defaults, flags and the environment. Loading zod would add
// about 4% to its start-up, so this file does not import it. `schemas.ts` turns these kinds into schemas.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { splitServers } from '../protocol/address.js';
import { NAME_PATTERN, NAME_RULE } from '../protocol/names.js';

export interface ValueKind<T> {
  /** Completes the error message "<setting> must be …". */
  expected: string;
  /** The value may also be a list, whose results are joined with commas. */
  acceptsList?: boolean;
  /** Returns `undefined` for invalid text. A relative path resolves against `directory`. */
  read(text: string, directory: string): T | undefined;
}

export function matching(pattern: RegExp, expected: string): ValueKind<string> {
  return { expected, read: (text) => (pattern.test(text.trim()) ? text.trim() : undefined) };
}

export const name = matching(NAME_PATTERN, NAME_RULE);

export const host = matching(/^(?:[\w.-]+|[\da-f:.]+)$/i, 'a host name or an address');

/** Expands a leading `~`, and makes the path absolute. */
export function resolvePath(text: string, directory: string): string {
  const expanded = text.trim().replace(/^~(?=\/|$)/, () => homedir());
  return resolve(directory, expanded);
}

export const path: ValueKind<string> = {
  expected: 'a path',
  read: (text, directory) => (text.trim() ? resolvePath(text, directory) : undefined),
};

export const flag: ValueKind<boolean> = {
  expected: 'true or false',
  read(text) {
    if (/^(?:true|yes|on|1)$/i.test(text.trim())) return true;
    return /^(?:false|no|off|0)$/i.test(text.trim()) ? false : undefined;
  },
};

/** A number followed by one of `units`, which maps each unit to its factor. */
function quantity(
  units: ReadonlyMap<string, number>,
  min: number,
  max: number,
  expected: string,
): ValueKind<number> {
  return {
    expected,
    read(text) {
      const [, digits, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(text.trim()) ?? [];
      // A fraction without a unit is ambiguous: 2.048 may mean 2048.
      if (unit === '' && digits?.includes('.')) return undefined;
      const value = Number(digits) * (units.get(unit.toLowerCase()) ?? NaN);
      return value >= min && value <= max ? Math.round(value) : undefined;
    },
  };
}

const NO_UNIT = new Map([['', 1]]);

export function count(min: number, max: number): ValueKind<number> {
  return quantity(NO_UNIT, min, max, `a whole number from ${min} to ${max}`);
}

const SIZE_UNITS = new Map(
  Object.entries({
    ...{ '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 },
    ...{ kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 },
  }),
);

/** A size in bytes. */
export function size(min: number, max = Number.MAX_SAFE_INTEGER): ValueKind<number> {
  const bounds = max === Number.MAX_SAFE_INTEGER ? `at least ${min}` : `${min} to ${max}`;
  return quantity(SIZE_UNITS, min, max, `a size such as 512KiB or 2GB (${bounds} bytes)`);
}

const TIME_UNITS = new Map(
  Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }),
);

/** A duration in ms. The unit is required, because a bare number could mean ms or seconds. */
export function duration(minMs = 0): ValueKind<number> {
  const minimum = minMs > 0 ? `, of at least ${minMs}ms` : '';
  const expected = `a time with its unit, such as 500ms, 30s, 5m, 2h or 7d${minimum}`;
  return quantity(TIME_UNITS, minMs, Number.MAX_SAFE_INTEGER, expected);
}

const NATS_SERVER = /^(?:(?:nats|tls):\/\/)?[^\s/]+\/?$/;

/** One server, or several separated by commas. */
export const natsAddress: ValueKind<string> = {
  expected: 'an address such as nats://user:password@host:4222, or a list of them',
  acceptsList: true,
  read(text) {
    const servers = splitServers(text.trim().replace(/,\s+/g, ','));
    const isValid = servers.length > 0 && servers.every((server) => NATS_SERVER.test(server));
    return isValid ? servers.join(',') : undefined;
  },
};
