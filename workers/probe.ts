// Run on the network of a sandbox that has its own: looks at a port or a URL for each line it reads.
import { createInterface } from 'node:readline';
import { isReady, type NetworkCondition } from '../src/terminal/monitors/network-probes.js';

const condition: NetworkCondition = JSON.parse(process.argv[2] ?? '');

createInterface({ input: process.stdin })
  .on('line', async () => process.stdout.write((await isReady(condition)) ? '0\n' : '1\n'))
  .on('close', () => process.exit());
