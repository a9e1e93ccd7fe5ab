// Finds, on Linux, the signal that ended a child when Node has no name for it.
//
// Node reports a death by a real-time signal as exit code 0, and has no call for waitpid. libuv
// keeps the wait status in its handle, so that is read through /proc/self/mem. A shell in
// between would change the child's pid and environment, and could not tell `exit 162` from signal 34.
import { openSync, readSync } from 'node:fs';

const WORD_BYTES = ['arm', 'ia32'].includes(process.arch) ? 4 : 8;

/** Offsets in words, in `uv_loop_t` and `uv_process_t` of uv.h, whose layout is fixed for all of 1.x. */
const LOOP_HANDLES = 2;
const HANDLE = { type: 2, link: 4, pid: 13, status: 16 };
const UV_PROCESS = 10;

const SIGNAL_MASK = 0x7f;

/** Ends the walk if the list is not what it is taken for. */
const MAX_HANDLES = 1 << 16;

let memory: number | undefined;
let loopAddress: number | undefined;

function findLoop(): number {
  // Else the report looks up the name of each socket's peer.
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

/** The handles form a ring, which is walked from the newest. */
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

/** The result must be called within the child's `exit` event, after which libuv frees the handle. */
export function watchSignal(pid: number | undefined): () => number | undefined {
  try {
    memory ??= openSync('/proc/self/mem', 'r');
  } catch {
    // It is opened ahead only in case descriptors run out, and is tried again at the exit.
  }
  return () => {
    try {
      return pid && (waitStatus(pid) ?? 0) & SIGNAL_MASK;
    } catch {
      // A process with file capabilities may not read its own memory. Node's word stands.
      return undefined;
    }
  };
}
