// Loads the bundles that `scripts/build-scripts.js` makes. Compiling them would take most of a
// process's start-up time, so each comes with a V8 code cache.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

interface ScriptOptions {
  /** The cache's path. A script that serves several programs has a cache for each. */
  cache?: string;
  require?: (name: string) => unknown;
}

/** Runs the `.cjs` bundle at `filename`, and returns its exports. */
export function runPrecompiled<Exports>(filename: string, options: ScriptOptions = {}): Exports {
  const { cache = filename.replace(/cjs$/, 'cache'), require = createRequire(filename) } = options;
  // V8 ignores a cache that was made by another version of V8, or with other flags.
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  return script.runInThisContext()(require, pathToFileURL(filename).href);
}
