// The scripts and the code caches from which commands, services and shards start.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { SHARD_HEAP_FLAG } from '../../../src/supervisor/shard/heap-flag.js';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { ROOT } from '../../support/scratch.js';

it.each([
  ['command', 'command', []],
  ['shard', 'shard', [SHARD_HEAP_FLAG]],
  ...['up', 'supervisor', 'gateway', 'mcp'].map((service) => [service, 'services', []]),
])("has a code cache for %s that this Node's V8 accepts", async (cache, script, flags) => {
  const probe = `new vm.Script(fs.readFileSync('${ROOT}dist/${script}.cjs', 'latin1'), {
    cachedData: fs.readFileSync('${ROOT}dist/${cache}.cache'),
  }).cachedDataRejected`;
  const { env } = ownScratch();
  const { stdout } = await runProgram(process.execPath, [...flags, '-p', probe], { env });
  expect(stdout).toBe('false\n');
});

it("keeps the services' code out of the short commands' script", () => {
  const script = readFileSync(`${ROOT}dist/command.cjs`, 'latin1');
  expect(script).toContain('session.list');
  expect(script).not.toMatch(/require\("piscina"\)|FST_ERR|notifications\/initialized/);
});
