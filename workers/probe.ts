// A helper process that runs inside a sandbox's private network. For each line on stdin, it probes
// a port or a URL, and prints 0 if that is ready and 1 if not.
import { createInterface } from 'node:readline';
import { isReady, type NetworkCondition } from '../src/terminal/monitors/network-probes.js';

const condition: NetworkCondition = JSON.parse(process.argv[2] ?? '');

createInterface({ input: process.stdin })
  .on('line', async () => process.stdout.write((await isReady(condition)) ? '0\n' : '1\n'))
  .on('close', () => process.exit());
