// Runs a function in a temporary directory, which is then removed.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { syncNow } from '../../src/store/append-file.js';

export async function inDirectory(work) {
  const directory = mkdtempSync(join(tmpdir(), 'f-'));
  try {
    return await work(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
    // This closes the files that were written.
    await syncNow();
  }
}
