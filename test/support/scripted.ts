// How tests and benchmarks name the scripted agent, and write its prompts.
import { ROOT } from './scratch.js';

export const SCRIPTED = `${ROOT}test/support/scripted-agent.js`;

/** The value of the setting `agents`, with the scripted agent as `scripted`. */
export function agentsSetting(others = {}) {
  return JSON.stringify({ scripted: { command: process.execPath, args: [SCRIPTED] }, ...others });
}

/** A prompt that has the scripted agent take these steps. */
export const script = (...steps) => JSON.stringify(steps);

/** The step of a shell tool that asks first. */
export const shell = (command, more) => ({
  tool: 'shell',
  kind: 'execute',
  input: { command },
  ...more,
});
