// Finds, on Linux, the signal that killed a child when Node has no name for it.
//
// Node reports death by a real-time signal as exit code 0, and does not expose waitpid. libuv keeps
// the wait status in its process handle, so this reads it through /proc/self/mem. A wrapper shell
// would change the child's pid and environment, and could not distinguish `exit 162` from signal
// 34.
import { openSync, readSync } from 'node:fs';

const WORD_BYTES = ['arm', 'ia32'].includes(process.arch) ? 4 : 8;

/** Offsets in words, in `uv_loop_t` and `uv_process_t` of uv.h, whose layout is fixed for all of 1.x. */
const LOOP_HANDLES = 2;
const HANDLE = { type: 2, link: 4, pid: 13, status: 16 };
const UV_PROCESS = 10;

const SIGNAL_MASK = 0x7f;

/** Stops the walk if the memory does not have the expected layout. */
const MAX_HANDLES = 1 << 16;

let memory: number | undefined;
let loopAddress: number | undefined;

function findLoop(): number {
  // Otherwise the report does a DNS lookup for each socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  // Node's types leave the report's fields out.
  const { libuv } = process.report.getReport() as { libuv: { type: string; address: string }[] };
  return Number(libuv.find(({ type }) => type === 'loop')?.address);
}

function readInto(view: NodeJS.ArrayBufferView, address: number): void {
  readSync((memory ??= openSync('/proc/self/mem', 'r')), view, 0, view.byteLength, address);
}

function intAt(address: number): number {
  const int = new Int32Array(1);
  readInto(int, address);
  return int[0] ?? 0;
}

function pointerAt(address: number): number {
  const pointer = WORD_BYTES === 4 ? new Uint32Array(1) : new BigUint64Array(1);
  readInto(pointer, address);
  return Number(pointer[0]);
}

/** Walks libuv's circular list of handles, newest first. */
function waitStatus(pid: number): number | undefined {
  const ring = (loopAddress ??= findLoop()) + LOOP_HANDLES * WORD_BYTES;
  let link = ring;
  for (let count = 0; count < MAX_HANDLES; count++) {
    if ((link = pointerAt(link + WORD_BYTES)) === ring) break;
    const field = (offset: number): number => intAt(link + (offset - HANDLE.link) * WORD_BYTES);
    if (field(HANDLE.type) === UV_PROCESS && field(HANDLE.pid) === pid) return field(HANDLE.status);
  }
  return undefined;
}

/**
 * Call the returned function inside the child's `exit` event. libuv frees the handle after that.
 */
export function watchSignal(pid: number | undefined): () => number | undefined {
  try {
    memory ??= openSync('/proc/self/mem', 'r');
  } catch {
    // The early open only guards against running out of descriptors. It is retried at the exit.
  }
  return () => {
    try {
      return pid && (waitStatus(pid) ?? 0) & SIGNAL_MASK;
    } catch {
      // A process with file capabilities can't read its own memory, so Node's exit code is used.
      return undefined;
    }
  };
}
