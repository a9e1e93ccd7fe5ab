// The value of the setting `sandbox.profiles`.
import { isPlainObject } from '../protocol/codec.js';
import { flag, listOf, mapOf, path, type ValueKind } from './values.js';

export interface SandboxProfile {
  network: boolean;
  read: string[];
  write: string[];
}

export const BUILT_IN_PROFILES: Record<string, SandboxProfile> = {
  offline: { network: false, read: [], write: [] },
  online: { network: true, read: [], write: [] },
};

function profileOf(given: unknown, directory: string): SandboxProfile | undefined {
  if (!isPlainObject(given)) return undefined;
  const { network: on = false, read: readable = [], write: writable = [], ...unknown } = given;
  const network = flag.read(on, directory);
  const [read, write] = [readable, writable].map((each) => listOf(path).read(each, directory));
  const valid = network !== undefined && read && write && Object.keys(unknown).length === 0;
  return valid ? { network, read, write } : undefined;
}

export const sandboxProfiles: ValueKind<Record<string, SandboxProfile>> = mapOf(
  'any of network (true or false), read and write (lists of paths)',
  profileOf,
);
