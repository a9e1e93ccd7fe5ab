// The `holdfast` executable. Most of a short command's time goes into loading code, so it runs from
// one script that V8 has compiled beforehand. Services take the modules, which are built from the
// same source.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';
import { shippedFile } from '../system/installation.js';

/** `scripts/build-command.js` leaves their code out of the script. */
const SERVICES = ['up', 'supervisor', 'gateway', 'mcp'];

/** Each takes milliseconds to load, and few commands use it. */
const RARELY_USED = /^(?:node:)?(?:child_process|readline|tls|dns|zlib|worker_threads)$/;

const load = createRequire(import.meta.url);

function loadLate(name: string): unknown {
  if (!RARELY_USED.test(name)) return load(name);
  // An `import *` asks for the keys.
  return new Proxy(
    {},
    { get: (_, key) => load(name)[key], ownKeys: () => Object.keys(load(name)) },
  );
}

if (process.argv.slice(2).some((word) => SERVICES.includes(word))) {
  void import(new URL('./launch-service.js', import.meta.url).href);
} else {
  const [filename, cache] = [shippedFile('command.cjs'), shippedFile('command.cache')];
  // V8 passes over a cache that another version of it made.
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  script.runInThisContext()(loadLate, import.meta.url);
}
