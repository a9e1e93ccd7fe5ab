// `write-code-cache.js SCRIPT CACHE [V8_FLAG]` writes dist/CACHE.cache for dist/SCRIPT.cjs. V8
// compiles functions lazily, so this first runs the code that a real start would run.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

const [name, cache, flag] = process.argv.splice(2);
if (flag) setFlagsFromString(flag);
const url = new URL(`../dist/${name}.cjs`, import.meta.url);
const script = new Script(readFileSync(url, 'latin1'));
const run = () => script.runInThisContext()(createRequire(url), url.href);
process.on('exit', () => writeFileSync(new URL(`${cache}.cache`, url), script.createCachedData()));

if (name === 'command') {
  // Nothing listens at this address, so the command fails after it has loaded the client.
  process.argv.push('ls', '--nats', '127.0.0.1:0');
  // Validating any map or list of settings runs most of the code that the others need.
  process.env.HOLDFAST_AGENTS = JSON.stringify({ agent: { command: '/agent', args: ['--acp'] } });
  process.on('exit', () => (process.exitCode = 0));
  run();
} else {
  const loaders = run();
  await loaders[cache]();
  process.argv.push(cache, '--help');
  await loaders.main?.();
}
