// A session's `screen` file: the emulator's state at a cursor, as deflated MessagePack.
// It only saves work, so one that is missing, damaged or of another version is passed over.
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { deflate, inflate } from 'node:zlib';
import { pack, unpack } from '../protocol/msgpack.js';
import { writeAtomically } from '../system/files.js';

const VERSION = 1;

export async function writeScreenCheckpoint(directory: string, checkpoint: object): Promise<void> {
  // The packer's buffer is used again while the deflating runs.
  const packed = Buffer.from(pack({ version: VERSION, checkpoint }));
  writeAtomically(`${directory}/screen`, await promisify(deflate)(packed, { level: 1 }));
}

export async function readScreenCheckpoint<Checkpoint>(
  directory: string,
): Promise<Checkpoint | undefined> {
  try {
    // Inflating checks the file's checksum, so this is what was written.
    const stored = unpack(await promisify(inflate)(await readFile(`${directory}/screen`))) as {
      version: number;
      checkpoint: Checkpoint;
    };
    return stored.version === VERSION ? stored.checkpoint : undefined;
  } catch {
    // The screen is built from the output instead.
    return undefined;
  }
}
