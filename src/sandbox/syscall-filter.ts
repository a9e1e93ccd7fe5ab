// Compiles a sandbox's seccomp filter. It blocks injection of terminal input, and access to the
// user's keyring, which no namespace isolates.
import { constants } from 'node:os';

const ARCHITECTURES: Record<string, { id: number; ioctl: number; keyRing: number[] }> = {
  x64: { id: 0xc000003e, ioctl: 16, keyRing: [248, 249, 250] },
  arm64: { id: 0xc00000b7, ioctl: 29, keyRing: [217, 218, 219] },
};

/** TIOCSTI and TIOCLINUX. */
const INPUT_INJECTION_IOCTLS = [0x5412, 0x541c];

/** The x32 ABI's system call numbers start here. They would bypass the checks below. */
const X32_CALLS = 0x40000000;

const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const OFFSETS = { call: 0, architecture: 4, secondArgument: 24 };
const [ALLOW, FAIL] = [0x7fff0000, 0x00050000 + constants.errno.EPERM];

type Jump = 'allow' | 'fail';

interface Instruction {
  code: number;
  value: number;
  yes?: Jump;
  no?: Jump;
}

/** Returns the BPF program, or `undefined` on an unsupported architecture. */
export function syscallFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const failOn = (value: number): Instruction => ({ code: IF_EQUAL, value, yes: 'fail' });
  const instructions: Instruction[] = [
    { code: LOAD, value: OFFSETS.architecture },
    { code: IF_EQUAL, value: architecture.id, no: 'fail' },
    { code: LOAD, value: OFFSETS.call },
    { code: IF_AT_LEAST, value: X32_CALLS, yes: 'fail' },
    ...architecture.keyRing.map(failOn),
    { code: IF_EQUAL, value: architecture.ioctl, no: 'allow' },
    { code: LOAD, value: OFFSETS.secondArgument },
    ...INPUT_INJECTION_IOCTLS.map(failOn),
    { code: RETURN, value: ALLOW },
    { code: RETURN, value: FAIL },
  ];
  const program = Buffer.alloc(8 * instructions.length);
  instructions.forEach(({ code, value, yes, no }, index) => {
    const skipped = (to?: Jump): number =>
      to ? instructions.length - index - (to === 'fail' ? 2 : 3) : 0;
    program.writeUInt16LE(code, 8 * index);
    program.set([skipped(yes), skipped(no)], 8 * index + 2);
    program.writeUInt32LE(value, 8 * index + 4);
  });
  return program;
}
