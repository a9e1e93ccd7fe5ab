// The `holdfast` executable. Short commands and services run from separate precompiled scripts, so
// that a short command loads none of the services' code.
import { createRequire } from 'node:module';
import { shippedFile } from '../system/installation.js';
import { runPrecompiled } from '../system/precompiled-script.js';

/** The keys of `SERVICE_CODE` in `scripts/build-scripts.js`. */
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

// The services' script can run any command, so a word that only looks like a service is harmless.
const service = process.argv.slice(2).find((word) => SERVICES.includes(word));
if (service) load(shippedFile('launch-service.cjs')).launchService(service);
else runPrecompiled(shippedFile('command.cjs'), { require: requireLazily });
