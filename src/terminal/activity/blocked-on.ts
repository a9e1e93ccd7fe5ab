// Finds out from Linux's /proc which system call each thread of a job is blocked in, and on what.
import { readlinkSync } from 'node:fs';
import type { Peek } from '../../keeper/wire.js';
import { platform } from '../../system/platform/index.js';
import { readProc } from '../../system/process-identity.js';

export type Blocked =
  /** In a `read` of the session's input. */
  | 'reads'
  /** In a `read` of a single byte of the session's input. */
  | 'reads_byte'
  /** In a `select`, `poll` or `epoll` that includes the session's input. */
  | 'watches'
  /** Waiting for another thread or process: on a lock, a pipe or a child. */
  | 'peer'
  /** On a timer, a socket or a disk. */
  | 'other'
  | 'running'
  /** The kernel does not reveal it. */
  | 'hidden';

/** Reads files in /proc through the keeper. With Yama enabled, only an ancestor may read them. */
export type ProcReader = (peeks: Peek[]) => Promise<(Uint8Array | null)[]>;

export interface Thread {
  pid: number;
  tid: number;
}

type CallKind = 'read' | 'select' | 'poll' | 'epoll' | 'futex' | 'wait' | 'opaque';

/** System call numbers. `opaque` covers io_uring, and calls that were restarted after a stop. */
const CALL_NUMBERS: Partial<Record<string, Record<CallKind, number[]>>> = {
  x64: {
    read: [0, 17, 19, 275],
    select: [23, 270],
    poll: [7, 271],
    epoll: [232, 281, 441],
    futex: [202],
    wait: [61, 130, 247],
    opaque: [219, 426],
  },
  arm64: {
    read: [63, 65, 67, 76],
    select: [72],
    poll: [73],
    epoll: [22, 441],
    futex: [98],
    wait: [95, 133, 260],
    opaque: [128, 426],
  },
};

const CALL_KINDS = new Map(
  Object.entries(CALL_NUMBERS[process.arch] ?? {}).flatMap(([kind, numbers]) =>
    numbers.map((number) => [number, kind] as const),
  ),
);

/** Only this many watched descriptors are checked. The terminal is normally among the first. */
const MAX_DESCRIPTORS = 64;

/** POLLIN | POLLRDNORM. epoll uses the same bits. */
const READABLE = 0x41;

/** The size of a `struct pollfd`. */
const POLL_ENTRY_BYTES = 8;

/** What a descriptor refers to, such as `/dev/pts/3` or `pipe:[42]`. Empty if that is unknown. */
export function descriptorTarget(pid: number, fd: number): string {
  try {
    return platform.hasProc ? readlinkSync(`/proc/${pid}/fd/${fd}`) : '';
  } catch {
    // The descriptor is closed, or the process is not ours to inspect.
    return '';
  }
}

function selectedDescriptors(set: Uint8Array, count: number): number[] {
  const all = Array.from({ length: Math.min(count, set.length * 8) }, (_, fd) => fd);
  // An `fd_set` is a bitmap with one bit for each descriptor.
  return all.filter((fd) => (set[fd >> 3] ?? 0) & (1 << (fd & 7)));
}

function polledDescriptors(entries: Uint8Array): number[] {
  const view = Buffer.from(entries);
  const fds: number[] = [];
  for (let at = 0; at + POLL_ENTRY_BYTES <= view.length; at += POLL_ENTRY_BYTES) {
    if (view.readInt16LE(at + 4) & READABLE) fds.push(view.readInt32LE(at));
  }
  return fds;
}

function epolledDescriptors(pid: number, fd: number): number[] {
  const info = readProc(`${pid}/fdinfo/${fd}`) ?? '';
  // Each watched descriptor has a line such as `tfd: 5 events: 19 data: …`, with the events in hex.
  return [...info.matchAll(/^tfd: *(\d+) events: *([\da-f]+)/gm)]
    .filter(([, , events = '']) => parseInt(events, 16) & READABLE)
    .map(([, target]) => Number(target))
    .sort((a, b) => a - b);
}

/** `line` is the content of the thread's `syscall` file: the call's number, then its arguments. */
async function classify(
  pid: number,
  line: string | undefined,
  inputs: string[],
  peek: ProcReader,
): Promise<Blocked> {
  if (line?.startsWith('running')) return 'running';
  if (!line || CALL_KINDS.size === 0) return 'hidden';
  const [number = -1, first = 0, second = 0, third = 0, fourth = 0] = line.split(' ').map(Number);
  const classifyWatched = (fds: number[]): Blocked =>
    fds.slice(0, MAX_DESCRIPTORS).some((fd) => inputs.includes(descriptorTarget(pid, fd)))
      ? 'watches'
      : 'other';
  const classifyFromMemory = async (
    at: number,
    length: number,
    parse: (bytes: Uint8Array) => number[],
  ): Promise<Blocked> => {
    if (!at || !length) return 'other';
    const [bytes] = await peek([{ path: `${pid}/mem`, at, length }]);
    return bytes ? classifyWatched(parse(bytes)) : 'hidden';
  };
  switch (CALL_KINDS.get(number)) {
    case 'read': {
      const target = descriptorTarget(pid, first);
      if (inputs.includes(target)) return third === 1 ? 'reads_byte' : 'reads';
      return target.startsWith('pipe:') ? 'peer' : 'other';
    }
    case 'select':
      return classifyFromMemory(second, Math.min(Math.ceil(first / 8), 128), (set) =>
        selectedDescriptors(set, first),
      );
    case 'poll':
      return classifyFromMemory(
        first,
        Math.min(second, MAX_DESCRIPTORS) * POLL_ENTRY_BYTES,
        polledDescriptors,
      );
    case 'epoll':
      return classifyWatched(epolledDescriptors(pid, first));
    case 'futex':
      // The fourth argument is the timeout.
      return fourth === 0 ? 'peer' : 'other';
    case 'wait':
      return 'peer';
    case 'opaque':
      return 'hidden';
    default:
      // -1 means that the thread is in no system call, as during a page fault.
      return number < 0 ? 'running' : 'other';
  }
}

/** `inputs` are the names that /proc may show for the session's input. */
export async function blockedOn(
  threads: Thread[],
  inputs: string[],
  peek: ProcReader,
): Promise<Blocked[]> {
  const lines = await peek(
    threads.map(({ pid, tid }) => ({ path: `${pid}/task/${tid}/syscall`, length: 256 })),
  );
  return Promise.all(
    threads.map(({ pid }, index) => {
      const line = lines[index];
      return classify(pid, line ? Buffer.from(line).toString() : undefined, inputs, peek);
    }),
  );
}
