// The environment of the agents that Node runs.
import { DIRECTORY, NODE_DIRECTORY } from '../install.js';

const PATH = `${NODE_DIRECTORY}:${process.env.PATH}`;

/** For a small program. Changing V8's flags would cost it more than it saves, since Node then recompiles its own modules. */
export const SMALL_PROGRAM_ENV = { PATH, NODE_COMPILE_CACHE: `${DIRECTORY}/compiled` };

/** For a program that loads tens of megabytes of JavaScript. */
export const LARGE_PROGRAM_ENV = {
  PATH,
  NODE_OPTIONS: `--max-semi-space-size=64 --require "${import.meta.dirname}/quick-start.cjs"`,
  TEST_AGENTS: DIRECTORY,
};
