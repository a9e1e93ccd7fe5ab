// Suites with system requirements. If one is missing, the suite is skipped with a warning, or fails in CI.
import { describe, it } from 'vitest';
import { findProgram } from '../../src/system/find-program.js';

export function describeIf(available, need, name, suite) {
  if (available) return describe(name, suite);
  describe(name, () => {
    it(`needs ${need}`, ({ skip }) => {
      if (process.env.CI === 'true') throw new Error(`CI must provide ${need}`);
      console.warn(`Skipped "${name}": it needs ${need}.`);
      skip();
    });
  });
}

export function describeWith(programs, name, suite) {
  const missing = programs.filter((program) => !findProgram(program, process.env.PATH));
  describeIf(missing.length === 0, missing.join(' and '), name, suite);
}
