// Runs `holdfast agent …` against a test's stack, with pipes or on a terminal.
import { mkdtempSync } from 'node:fs';
import { holdfast } from '../../support/fixtures.js';
import { CLI } from '../../support/scratch.js';

export function agentCli(stack) {
  const newDirectory = () => mkdtempSync(stack.scratch.path('work-'));
  const anyCli = (args, options) =>
    holdfast(stack.scratch, ['--nats', stack.nats.url, ...args], options);
  const cli = (args, options) => anyCli(['agent', ...args], options);
  const run = (args, options) =>
    cli(['run', 'scripted', '--cwd', newDirectory(), ...args], options);
  /** Runs the CLI inside a session, which serves as its terminal. */
  const onTerminal = (...args) => {
    const argv = [process.execPath, CLI, 'agent', ...args, '--nats', stack.nats.url];
    return stack.client.start({ argv, env: { HOLDFAST_OWNER: 'me' }, cols: 200 });
  };
  return { anyCli, cli, newDirectory, onTerminal, run };
}
