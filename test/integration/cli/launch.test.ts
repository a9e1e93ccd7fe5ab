// The script and the code cache from which the CLI starts.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { ROOT } from '../../support/scratch.js';

it("has a code cache that this Node's V8 accepts", async () => {
  const probe = `new vm.Script(fs.readFileSync('${ROOT}dist/command.cjs', 'latin1'), {
    cachedData: fs.readFileSync('${ROOT}dist/command.cache'),
  }).cachedDataRejected`;
  const { stdout } = await runProgram(process.execPath, ['-p', probe], { env: ownScratch().env });
  expect(stdout).toBe('false\n');
});

it("contains none of the services' code", () => {
  const script = readFileSync(`${ROOT}dist/command.cjs`, 'latin1');
  expect(script).toContain('session.list');
  expect(script).not.toMatch(/require\("piscina"\)|FST_ERR|notifications\/initialized/);
});
