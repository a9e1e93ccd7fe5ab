import { expect, it } from 'vitest';
import { runProgram } from '../../support/fixtures.js';
import { ROOT } from '../../support/scratch.js';

it('the CLI detects input on a socket stdin, even if it is stalled past its timeout', async () => {
  const script = `
    const { hasPipedStdin } = await import('./src/cli/io/piped-stdin.ts');
    // From here the event loop goes on to its timers before it polls.
    await new Promise(setImmediate);
    const asking = hasPipedStdin('wc');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    console.log(await asking);`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script];
  const ran = await runProgram(process.execPath, args, { cwd: ROOT, input: 'abc' });
  expect(ran.stdout).toBe('true\n');
});
