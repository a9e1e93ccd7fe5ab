import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { posixQuote, printfFormat } from '../../../src/terminal/shell/quoting.js';
import { anyText } from '../../support/fuzz-inputs.js';
import { RUNS } from '../../support/seed.js';

it('quoted text reaches a shell unchanged', () => {
  const texts = fc.sample(anyText, RUNS).map((text) => text.replaceAll('\0', ''));
  const input = texts
    .map((text) => `printf '%s\\0' ${posixQuote(text)}; printf '${printfFormat(text)}\\0'\n`)
    .join('');
  // With no PATH, text that escaped its quotes could not run any program.
  const printed = execFileSync('/bin/sh', {
    input,
    env: { PATH: '/dev/null' },
    cwd: '/proc',
    maxBuffer: Infinity,
  });
  expect(printed.toString().split('\0').slice(0, -1)).toEqual(
    texts.flatMap((text) => [text, text]),
  );
});
