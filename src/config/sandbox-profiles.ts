// The value of the setting `sandbox.profiles`.
import { isPlainObject } from '../protocol/codec.js';
import { NAME_PATTERN } from '../protocol/names.js';
import { flag, listOf, path, type ValueKind } from './values.js';

export interface SandboxProfile {
  network: boolean;
  read: string[];
  write: string[];
}

export const BUILT_IN_PROFILES: Record<string, SandboxProfile> = {
  offline: { network: false, read: [], write: [] },
  online: { network: true, read: [], write: [] },
};

function profileOf(given: unknown, folder: string): SandboxProfile | undefined {
  if (!isPlainObject(given)) return undefined;
  const { network: on = false, read: readable = [], write: writable = [], ...unknown } = given;
  const network = flag.read(on, folder);
  const [read, write] = [readable, writable].map((each) => listOf(path).read(each, folder));
  const valid = network !== undefined && read && write && Object.keys(unknown).length === 0;
  return valid ? { network, read, write } : undefined;
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The setting's own message says what is expected.
    return undefined;
  }
}

export const sandboxProfiles: ValueKind<Record<string, SandboxProfile>> = {
  expected:
    'a map of names, each to any of network (true or false), read and write (lists of paths)',
  read(given, folder) {
    const map = typeof given === 'string' ? fromJson(given) : given;
    if (!isPlainObject(map)) return undefined;
    const read = Object.entries(map).map(([name, each]) => [
      name,
      NAME_PATTERN.test(name) && profileOf(each, folder),
    ]);
    return read.every(([, profile]) => profile) ? Object.fromEntries(read) : undefined;
  },
};
