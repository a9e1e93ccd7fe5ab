// This build: its version and its entry points, which all sit in one folder with this code.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export function shippedFile(name: string): string {
  return fileURLToPath(new URL(`./${name}`, import.meta.url));
}

/** A running process asks for these after an upgrade has replaced them, so the names must stay. */
export function entryPoint(
  name: 'services' | 'keeper' | 'shard' | 'jobs' | 'probe' | 'agent-tools',
): string {
  return shippedFile(`${name}.js`);
}

export function version(): string {
  return JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')).version;
}
