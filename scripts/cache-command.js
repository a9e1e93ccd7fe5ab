// Writes the V8 code cache for dist/command.cjs. V8 compiles functions lazily, so this first runs
// `ls` against a NATS address where nothing listens.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';

const url = new URL('../dist/command.cjs', import.meta.url);
const script = new Script(readFileSync(url, 'latin1'));
process.on('exit', () => {
  writeFileSync(new URL('command.cache', url), script.createCachedData());
  process.exitCode = 0;
});
process.argv.push('ls', '--nats', '127.0.0.1:0');
process.stderr.write = () => true;
script.runInThisContext()(createRequire(url), url.href);
