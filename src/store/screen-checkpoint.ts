// A session's `screen` file: the emulator's state at a cursor, as deflated MessagePack. It is only
// a cache, so a file that is missing, corrupt or of another version is ignored.
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { deflate, inflate } from 'node:zlib';
import { pack, unpack } from '../protocol/msgpack.js';
import { writeAtomically } from '../system/files.js';

const VERSION = 1;

export async function writeScreenCheckpoint(directory: string, checkpoint: object): Promise<void> {
  // Copy the bytes, because the packer reuses its buffer while `deflate` runs.
  const packed = Buffer.from(pack({ version: VERSION, checkpoint }));
  writeAtomically(`${directory}/screen`, await promisify(deflate)(packed, { level: 1 }));
}

export async function readScreenCheckpoint<Checkpoint>(
  directory: string,
): Promise<Checkpoint | undefined> {
  try {
    // `inflate` verifies a checksum, so the content is what was written.
    const stored = unpack(await promisify(inflate)(await readFile(`${directory}/screen`))) as {
      version: number;
      checkpoint: Checkpoint;
    };
    return stored.version === VERSION ? stored.checkpoint : undefined;
  } catch {
    // The caller rebuilds the screen from the output instead.
    return undefined;
  }
}
