import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { readStat } from '../../../src/system/process-identity.js';
import { eventually } from '../../support/processes.js';

it('distinguishes a process that was only forked from one that has called exec', async () => {
  const shell = spawn('bash', ['--norc', '-c', '(echo $BASHPID; read x; exec cat); :']);
  onTestFinished(() => void shell.stdin.end());
  const pid = Number(await once(shell.stdout, 'data'));
  expect(readStat(pid).onlyForked).toBe(true);
  shell.stdin.write('\n');
  await eventually('the exec', () => readStat(pid).name === 'cat');
  expect(readStat(pid).onlyForked).toBe(false);
});
