// scripts/journal.ts, run as a contributor runs it.
import { spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { Journal } from '../../../src/store/journal.js';
import { inDirectory } from '../../support/directories.js';

const cwd = fileURLToPath(new URL('../../..', import.meta.url));

function print(directory) {
  const args = ['--import', 'tsx', 'scripts/journal.ts', directory];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
  const lines = stdout.split('\n').filter(Boolean);
  return { status, stderr, records: lines.map((line) => JSON.parse(line)) };
}

describe('scripts/journal.ts', () => {
  it('prints every file in order, and leaves a torn record in place', () =>
    inDirectory((directory) => {
      const journal = Journal.create(directory, { n: 0 }, {}, { fileBytes: 1, files: 20 });
      for (let n = 1; n <= 10; n++) journal.append({ set: { n } });
      const last = `${directory}/journal.10.1`;
      appendFileSync(last, 'torn');
      const before = readFileSync(last);

      const { status, stderr, records } = print(directory);
      // Each file has a checkpoint and one change.
      expect(records).toHaveLength(20);
      expect(records.at(-1)).toEqual({ file: 'journal.10.1', set: { n: 10 } });
      expect([status, stderr]).toEqual([0, expect.stringContaining('torn record')]);
      expect(readFileSync(last)).toEqual(before);
    }));

  it('reports damage, and prints the records around it', () =>
    inDirectory((directory) => {
      const path = `${directory}/journal.1.1`;
      const journal = Journal.create(directory, { n: 0 }, {});
      const at = statSync(path).size;
      for (const n of [1, 2]) journal.append({ set: { n } });
      writeFileSync(path, readFileSync(path).fill(0, at + 4, at + 8));

      const { status, stderr, records } = print(directory);
      expect(records.map(({ set }) => set.n)).toEqual([0, 2]);
      expect([status, stderr]).toEqual([1, expect.stringContaining(`damaged at byte ${at}`)]);
    }));
});
