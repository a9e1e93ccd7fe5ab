// Tests the programs in examples/.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { holdfast, ownScratch, runProgram } from '../../support/fixtures.js';
import { ownFleet } from '../../support/fleet.js';
import { ROOT } from '../../support/scratch.js';

const example = (name, args, env) =>
  runProgram(process.execPath, [`${ROOT}examples/${name}.js`, ...args], { env });

it('the raw NATS agent drives a shell as a per-owner NATS user', async () => {
  const scratch = ownScratch();
  await holdfast(scratch, ['up', '-d']);
  const url = (await holdfast(scratch, ['nats', 'user', 'add', 'robot'])).stdout.trim();
  const { status, stdout, stderr } = await example('nats-agent', [url, 'robot'], scratch.env);
  expect([status, stderr]).toEqual([0, '']);
  for (const line of [
    'It asks: Which branch?',
    ': command_started',
    'It ended with 0: Building main',
  ])
    expect(stdout).toContain(line);
});

it('the fan-out uses every node, waits for capacity, and is idempotent for a given RUN', async () => {
  const fleet = await ownFleet({ a: {}, b: {} }, { settings: { LIMITS_SESSIONS: 2 } });
  const ran = fleet.scratch.path('ran');
  // No job finishes until four are running at once.
  const command = `echo $ITEM >> ${ran}; until [ $(wc -l < ${ran}) -ge 4 ]; do sleep 0.05; done; echo got $ITEM; [ $ITEM != 6 ]`;
  const env = { ...fleet.scratch.env, HOLDFAST_NATS_URL: fleet.url, RUN: 'one' };
  for (let round = 0; round < 2; round++) {
    const { status, stdout } = await example('fan-out', [command, ...'123456'], env);
    expect(status).toBe(1);
    for (const line of [
      / on a: /,
      / on b: /,
      /^2 on .: 0: got 2$/m,
      /^6 on .: 1: got 6$/m,
      /5 of 6 passed/,
    ])
      expect(stdout).toMatch(line);
  }
  expect(readFileSync(ran, 'utf8').split('\n').sort().join('')).toBe('123456');
});
