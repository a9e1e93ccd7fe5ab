// The `sandbox.profiles` setting, and the built-in profiles.
import * as z from 'zod/mini';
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

export const sandboxProfiles: ValueKind<Record<string, SandboxProfile>> = mapOf(
  'any of network (true or false), read and write (lists of paths)',
  (directory) =>
    z.strictObject({
      network: z.prefault(flag.schema(directory), false),
      read: z.prefault(listOf(path).schema(directory), []),
      write: z.prefault(listOf(path).schema(directory), []),
    }),
);
