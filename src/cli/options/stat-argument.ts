// Stats a file that an argument names, with a readable error if it is missing.
import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { codeOf, quote } from '../../protocol/errors.js';

export function statArgument(path: string): Promise<Stats> {
  return stat(path).catch((error: unknown) => {
    throw codeOf(error) === 'ENOENT' ? new Error(`${quote(path)} does not exist.`) : error;
  });
}
