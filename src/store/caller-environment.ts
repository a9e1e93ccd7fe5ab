// The environment that an agent session's caller gave it. It is erased when the session ends.
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';

export function variablesPath(directory: string): string {
  return `${directory}/env.json`;
}

export function storeVariables(directory: string, env: Record<string, string>): void {
  writeAtomically(variablesPath(directory), JSON.stringify(env));
  syncSoon(variablesPath(directory));
}

export function storedVariables(directory: string): Record<string, string> {
  return JSON.parse(readIfPresent(variablesPath(directory))?.toString() ?? '{}');
}
