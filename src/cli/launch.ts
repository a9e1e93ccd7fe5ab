// The `holdfast` executable. A short command spends most of its time loading code, so it runs from
// one precompiled script. Services run from ES modules built from the same source.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';
import { shippedFile } from '../system/installation.js';

/** `scripts/build-command.js` leaves their code out of the script. */
const SERVICES = ['up', 'supervisor', 'gateway', 'mcp'];

/** These modules each take milliseconds to load and few commands use them, so they load lazily. */
const RARELY_USED = /^(?:node:)?(?:child_process|readline|tls|dns|zlib|worker_threads)$/;

const load = createRequire(import.meta.url);

function requireLazily(name: string): unknown {
  if (!RARELY_USED.test(name)) return load(name);
  // `import *` enumerates the keys.
  return new Proxy(
    {},
    { get: (_, key) => load(name)[key], ownKeys: () => Object.keys(load(name)) },
  );
}

if (process.argv.slice(2).some((word) => SERVICES.includes(word))) {
  void import(new URL('./launch-service.js', import.meta.url).href);
} else {
  const [filename, cache] = [shippedFile('command.cjs'), shippedFile('command.cache')];
  // V8 ignores a cache that was made by another version of V8.
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  script.runInThisContext()(requireLazily, import.meta.url);
}
