// What each thread of a job is blocked on, from Linux's /proc.
import { readlinkSync } from 'node:fs';
import type { Peek } from '../../keeper/wire.js';
import { platform } from '../../system/platform/index.js';
import { readProc } from '../../system/process-identity.js';

export type Blocked =
  /** In a read of the session's input. */
  | 'reads'
  /** Likewise, of a single byte. */
  | 'reads_byte'
  /** In a select, poll or epoll that includes it. */
  | 'watches'
  /** Only another thread or process can wake it. */
  | 'kin'
  /** On a timer, a socket or a disk. */
  | 'other'
  | 'running'
  /** The kernel won't say. */
  | 'hidden';

/** Reads with the keeper's rights. Where Yama is on, only an ancestor may see these files. */
export type Peeker = (peeks: Peek[]) => Promise<(Uint8Array | null)[]>;

export interface Thread {
  pid: number;
  tid: number;
}

type CallKind = 'read' | 'select' | 'poll' | 'epoll' | 'futex' | 'wait' | 'opaque';

/** `opaque` is a call that was restarted after a stop, and io_uring's. */
const CALL_NUMBERS: Partial<Record<string, Record<CallKind, number[]>>> = {
  x64: {
    ...{ read: [0, 17, 19, 275], select: [23, 270], poll: [7, 271], epoll: [232, 281, 441] },
    ...{ futex: [202], wait: [61, 130, 247], opaque: [219, 426] },
  },
  arm64: {
    ...{ read: [63, 65, 67, 76], select: [72], poll: [73], epoll: [22, 441] },
    ...{ futex: [98], wait: [95, 133, 260], opaque: [128, 426] },
  },
};

const CALL_KINDS = new Map(
  Object.entries(CALL_NUMBERS[process.arch] ?? {}).flatMap(([kind, numbers]) =>
    numbers.map((number) => [number, kind] as const),
  ),
);

/** A terminal is among the first that a program watches. */
const MAX_DESCRIPTORS = 64;

/** POLLIN and POLLRDNORM, which epoll shares. */
const READABLE = 0x41;

const POLL_ENTRY_BYTES = 8;

export function descriptorTarget(pid: number, fd: number): string {
  try {
    return platform.hasProc ? readlinkSync(`/proc/${pid}/fd/${fd}`) : '';
  } catch {
    // It has been closed, or is hidden.
    return '';
  }
}

function selected(set: Uint8Array, count: number): number[] {
  const all = Array.from({ length: Math.min(count, set.length * 8) }, (_, fd) => fd);
  return all.filter((fd) => (set[fd >> 3] ?? 0) & (1 << (fd & 7)));
}

function polled(entries: Uint8Array): number[] {
  const view = Buffer.from(entries);
  const fds: number[] = [];
  for (let at = 0; at + POLL_ENTRY_BYTES <= view.length; at += POLL_ENTRY_BYTES) {
    if (view.readInt16LE(at + 4) & READABLE) fds.push(view.readInt32LE(at));
  }
  return fds;
}

function epolled(pid: number, fd: number): number[] {
  const info = readProc(`${pid}/fdinfo/${fd}`) ?? '';
  return [...info.matchAll(/^tfd: *(\d+) events: *([\da-f]+)/gm)]
    .filter(([, , events = '']) => parseInt(events, 16) & READABLE)
    .map(([, target]) => Number(target))
    .sort((a, b) => a - b);
}

async function classify(
  pid: number,
  line: string | undefined,
  inputs: string[],
  peek: Peeker,
): Promise<Blocked> {
  if (line?.startsWith('running')) return 'running';
  if (!line || CALL_KINDS.size === 0) return 'hidden';
  const [number = -1, first = 0, second = 0, third = 0, fourth = 0] = line.split(' ').map(Number);
  const among = (fds: number[]): Blocked =>
    fds.slice(0, MAX_DESCRIPTORS).some((fd) => inputs.includes(descriptorTarget(pid, fd)))
      ? 'watches'
      : 'other';
  const inMemory = async (
    at: number,
    length: number,
    parse: (bytes: Uint8Array) => number[],
  ): Promise<Blocked> => {
    if (!at || !length) return 'other';
    const [bytes] = await peek([{ path: `${pid}/mem`, at, length }]);
    return bytes ? among(parse(bytes)) : 'hidden';
  };
  switch (CALL_KINDS.get(number)) {
    case 'read': {
      const target = descriptorTarget(pid, first);
      if (inputs.includes(target)) return third === 1 ? 'reads_byte' : 'reads';
      return target.startsWith('pipe:') ? 'kin' : 'other';
    }
    case 'select':
      return inMemory(second, Math.min(Math.ceil(first / 8), 128), (set) => selected(set, first));
    case 'poll':
      return inMemory(first, Math.min(second, MAX_DESCRIPTORS) * POLL_ENTRY_BYTES, polled);
    case 'epoll':
      return among(epolled(pid, first));
    case 'futex':
      // Its fourth argument is a timeout.
      return fourth === 0 ? 'kin' : 'other';
    case 'wait':
      return 'kin';
    case 'opaque':
      return 'hidden';
    default:
      // -1 is a thread that is outside any call, as in a page fault.
      return number < 0 ? 'running' : 'other';
  }
}

/** `inputs` are the names that /proc gives to the session's input. */
export async function blockedOn(
  threads: Thread[],
  inputs: string[],
  peek: Peeker,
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
