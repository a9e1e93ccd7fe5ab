// Prints a journal's records as JSON lines, oldest first: `npx tsx scripts/journal.ts DIRECTORY`.
// It does not use `Journal.open`, which truncates a torn record, so it is safe on a live session.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toJson } from '../src/protocol/codec.js';
import { CorruptFile, decodeRecords, salvageRecords } from '../src/store/records.js';

/** Returns the valid records, and reports any other bytes on stderr. */
function readRecords(path: string): object[] {
  const bytes = readFileSync(path);
  try {
    const { records, length } = decodeRecords<object>(bytes, path);
    if (length < bytes.length) console.error(`${path} ends with a torn record at byte ${length}`);
    return records;
  } catch (error) {
    if (!(error instanceof CorruptFile)) throw error;
    console.error(error.message);
    process.exitCode = 1;
    return salvageRecords<object>(bytes);
  }
}

function journalFiles(directory: string): string[] {
  const indexOf = (name: string): number => Number(name.split('.')[1]);
  return readdirSync(directory)
    .filter((name) => /^journal\.\d+\.\d+$/.test(name))
    .sort((a, b) => indexOf(a) - indexOf(b));
}

// A reader such as `head` may stop early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const directory = process.argv[2];
const files = directory && existsSync(directory) ? journalFiles(directory) : [];
if (files.length === 0) {
  console.error('Usage: npx tsx scripts/journal.ts DIRECTORY (one that has journal.* files)');
  process.exitCode = 2;
}
for (const file of files) {
  for (const record of readRecords(join(directory, file))) console.log(toJson({ file, ...record }));
}
