// The inputs and outputs of an agent's tool calls, one file each. The oldest are evicted when the
// total exceeds a limit.
import {
  appendFileSync,
  closeSync,
  ftruncateSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
} from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { codeOf } from '../protocol/errors.js';
import { writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';

/** The minimum disk space that a file occupies. */
const BLOCK_BYTES = 4096;

export class ItemFiles {
  /** File sizes by name, oldest first. Loaded from disk at the first write. */
  #sizes?: Map<string, number>;
  #bytes = 0;

  constructor(
    private readonly directory: string,
    private readonly keepBytes: number,
  ) {}

  write(name: string, content: string | Uint8Array): void {
    const sizes = (this.#sizes ??= this.#list());
    writeAtomically(`${this.directory}/${name}`, content);
    this.#account(sizes, name, Buffer.byteLength(content));
  }

  /** Appends at `offset`, truncating first, so a repeat is idempotent. Returns the new size. */
  writeAt(name: string, offset: number, text: string): number {
    const sizes = (this.#sizes ??= this.#list());
    const data = Buffer.from(text);
    if (offset + data.length > this.keepBytes) return offset;
    // A file that was evicted starts again from empty.
    const start = sizes.has(name) ? offset : 0;
    const fd = openSync(`${this.directory}/${name}`, 'a', 0o600);
    try {
      ftruncateSync(fd, start);
      appendFileSync(fd, data);
    } finally {
      closeSync(fd);
    }
    this.#account(sizes, name, start + data.length);
    return start + data.length;
  }

  #account(sizes: Map<string, number>, name: string, bytes: number): void {
    const size = Math.max(bytes, BLOCK_BYTES);
    syncSoon(`${this.directory}/${name}`);
    this.#bytes += size - (sizes.get(name) ?? 0);
    sizes.delete(name);
    sizes.set(name, size);
    for (const [oldest, bytes] of sizes) {
      if (this.#bytes <= this.keepBytes || oldest === name) break;
      rmSync(`${this.directory}/${oldest}`, { force: true });
      sizes.delete(oldest);
      this.#bytes -= bytes;
    }
  }

  read(
    name: string,
    offset: number,
    maxBytes: number,
  ): { data: Buffer; byteLength: number } | undefined {
    let fd: number;
    try {
      fd = openSync(`${this.directory}/${name}`, 'r');
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
    try {
      const { size: byteLength } = fstatSync(fd);
      const data = Buffer.allocUnsafe(Math.max(0, Math.min(maxBytes, byteLength - offset)));
      return {
        data: data.subarray(0, data.length && readSync(fd, data, 0, data.length, offset)),
        byteLength,
      };
    } finally {
      closeSync(fd);
    }
  }

  /** Returns the start of a file as text, cut at a character boundary. */
  head(name: string, maxBytes: number): { text: string; byteLength: number } | undefined {
    const found = this.read(name, 0, maxBytes);
    return found && { text: new StringDecoder().write(found.data), byteLength: found.byteLength };
  }

  #list(): Map<string, number> {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const files = readdirSync(this.directory).map(
      (name) => [name, statSync(`${this.directory}/${name}`)] as const,
    );
    files.sort(([, a], [, b]) => a.mtimeMs - b.mtimeMs);
    const sizes = new Map(files.map(([name, { size }]) => [name, Math.max(size, BLOCK_BYTES)]));
    this.#bytes = [...sizes.values()].reduce((sum, size) => sum + size, 0);
    return sizes;
  }
}
