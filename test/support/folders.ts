// An empty folder for as long as some work takes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { syncNow } from '../../src/store/append-file.js';

export async function inFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'f-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
    // This closes the files that were written.
    await syncNow();
  }
}
