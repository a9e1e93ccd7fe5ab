// `name`: a copy of a renamed session's name, for when its journal can't be read. Without it, a
// damaged or quarantined session would answer to the name that it gave up.
import { NAME_PATTERN } from '../protocol/names.js';
import { readIfPresent, writeAtomically } from '../system/files.js';

interface StoredName {
  name: string;
  at: number;
}

export function writeName(directory: string, { name, at }: StoredName): void {
  writeAtomically(`${directory}/name`, `${name} ${at}\n`);
}

/** Returns `undefined` if the session was never renamed, or the copy is damaged too. */
export function readName(directory: string): StoredName | undefined {
  try {
    const [name = '', at] = String(readIfPresent(`${directory}/name`) ?? '').split(' ');
    return NAME_PATTERN.test(name) && Number(at) ? { name, at: Number(at) } : undefined;
  } catch {
    // The caller is already handling a session whose files can't be read.
    return undefined;
  }
}
