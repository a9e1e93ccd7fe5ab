// `env.json`: the environment that the caller gave an agent session. It is deleted when the session
// ends.
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';

export function callerEnvironmentPath(directory: string): string {
  return `${directory}/env.json`;
}

export function writeCallerEnvironment(directory: string, env: Record<string, string>): void {
  writeAtomically(callerEnvironmentPath(directory), JSON.stringify(env));
  syncSoon(callerEnvironmentPath(directory));
}

export function readCallerEnvironment(directory: string): Record<string, string> {
  return JSON.parse(readIfPresent(callerEnvironmentPath(directory))?.toString() ?? '{}');
}
