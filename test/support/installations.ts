// The services of `holdfast up` in a scratch directory, driven by the CLI.
import { connect } from 'holdfast';
import { expect, onTestFinished } from 'vitest';
import { LocalServices } from '../../src/local/local-services.js';
import { readProcessRecord } from '../../src/store/process-record.js';
import { Layout } from '../../src/store/layout.js';
import { ownScratch, runProgram } from './fixtures.js';
import { eventually, isRunning } from './processes.js';
import { CLI } from './scratch.js';
import { agentsSetting } from './scripted.js';

export function newUser(env) {
  const agents = { HOLDFAST_AGENTS: agentsSetting(), HOLDFAST_OWNER: 'me', SHELL: '/bin/bash' };
  return ownScratch({ env: { ...agents, ...env } });
}

/** Returns helpers that run one CLI build against one of the user's state directories. */
export function installation(scratch, { home = scratch.home, program = CLI } = {}) {
  const local = new LocalServices({ home });
  const run = (...args) =>
    runProgram(process.execPath, [program, ...args], {
      cwd: scratch.user,
      env: { ...scratch.env, HOLDFAST_HOME: home },
    });
  const ok = async (...args) => {
    const { status, stdout, stderr } = await run(...args);
    expect(status, `${args.join(' ')}: ${stderr}`).toBe(0);
    return stdout;
  };
  const facts = async (sessionId) =>
    JSON.parse(await ok('call', 'session.get', JSON.stringify({ sessionId }))).result.session;
  if (home !== scratch.home) onTestFinished(() => scratch.end(home));
  return {
    ...{ home, local, run, ok, facts },
    pids: () => Object.fromEntries(local.status().services.map((each) => [each.service, each.pid])),
    /** Starts a session, and returns its facts, directory and keeper pid. */
    async start(name, ...args) {
      const { session } = JSON.parse(await ok('start', '--json', '--name', name, ...args));
      const directory = new Layout(home).session(session);
      return { ...session, directory, keeper: readProcessRecord(directory).keeper.pid };
    },
    async client(options) {
      const client = await connect({ home, owner: 'me', config: '/dev/null', ...options });
      onTestFinished(() => client.close());
      return client;
    },
  };
}

export function ended(pids) {
  return eventually(`${pids} to end`, () => !pids.some(isRunning), 40_000);
}
