// Tests the GitHub Actions workflow.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runProgram } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { ROOT } from '../../support/scratch.js';

const workflow = readFileSync(`${ROOT}.github/workflows/ci.yml`, 'utf8');

describeWith(['actionlint'], 'the GitHub Actions workflow', () => {
  it('passes actionlint', async () => {
    const linted = await runProgram('actionlint', ['-'], { input: workflow });
    expect(linted).toMatchObject({ status: 0, stdout: '' });
  });

  it('runs only scripts that exist in package.json', () => {
    const { scripts } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
    const named = [...workflow.matchAll(/npm run (\S+)/g)].map(([, name]) => name);
    expect(named).not.toEqual([]);
    expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named));
  });
});
