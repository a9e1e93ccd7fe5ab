// The environment that an agent session's caller gave it. It is erased when the session ends.
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';

export function variablesPath(folder: string): string {
  return `${folder}/env.json`;
}

export function storeVariables(folder: string, env: Record<string, string>): void {
  writeAtomically(variablesPath(folder), JSON.stringify(env));
  syncSoon(variablesPath(folder));
}

export function storedVariables(folder: string): Record<string, string> {
  return JSON.parse(readIfPresent(variablesPath(folder))?.toString() ?? '{}');
}
