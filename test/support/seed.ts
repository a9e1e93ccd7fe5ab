// Seeds the property tests. `SEED=7 npm test` tries other cases, and `FUZZ_RUNS` sets how many.
import fc from 'fast-check';

export const RUNS = Number(process.env.FUZZ_RUNS ?? 100);

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: RUNS });
