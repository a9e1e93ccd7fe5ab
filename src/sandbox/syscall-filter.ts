// The seccomp program of a sandbox. It refuses faked terminal input, and the user's key ring, which
// no namespace hides.
import { constants } from 'node:os';

const ARCHITECTURES: Record<string, { id: number; ioctl: number; keyRing: number[] }> = {
  x64: { id: 0xc000003e, ioctl: 16, keyRing: [248, 249, 250] },
  arm64: { id: 0xc00000b7, ioctl: 29, keyRing: [217, 218, 219] },
};

/** TIOCSTI and TIOCLINUX. */
const FAKING_REQUESTS = [0x5412, 0x541c];

/** x64's calls under their 32-bit numbers begin here. */
const X32_CALLS = 0x40000000;

const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const OFFSETS = { call: 0, architecture: 4, secondArgument: 24 };
const [ALLOW, FAIL] = [0x7fff0000, 0x00050000 + constants.errno.EPERM];

type Jump = 'allow' | 'fail';

interface Step {
  code: number;
  value: number;
  yes?: Jump;
  no?: Jump;
}

/** Gives nothing on a processor whose call numbers are not known here. */
export function syscallFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const failOn = (value: number): Step => ({ code: IF_EQUAL, value, yes: 'fail' });
  const steps: Step[] = [
    { code: LOAD, value: OFFSETS.architecture },
    { code: IF_EQUAL, value: architecture.id, no: 'fail' },
    { code: LOAD, value: OFFSETS.call },
    { code: IF_AT_LEAST, value: X32_CALLS, yes: 'fail' },
    ...architecture.keyRing.map(failOn),
    { code: IF_EQUAL, value: architecture.ioctl, no: 'allow' },
    { code: LOAD, value: OFFSETS.secondArgument },
    ...FAKING_REQUESTS.map(failOn),
    { code: RETURN, value: ALLOW },
    { code: RETURN, value: FAIL },
  ];
  const program = Buffer.alloc(8 * steps.length);
  steps.forEach(({ code, value, yes, no }, index) => {
    const skipped = (to?: Jump): number =>
      to ? steps.length - index - (to === 'fail' ? 2 : 3) : 0;
    program.writeUInt16LE(code, 8 * index);
    program.set([skipped(yes), skipped(no)], 8 * index + 2);
    program.writeUInt32LE(value, 8 * index + 4);
  });
  return program;
}
