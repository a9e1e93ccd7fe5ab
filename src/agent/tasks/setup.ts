// Runs a worktree's `setup` command. It is a terminal among the agent's tasks, so it survives a crash
// and can be watched and typed into. The agent does not start until the command has succeeded.
import type { Failure } from '../../protocol/agent.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import { Notifier } from '../../system/timers.js';
import type { AgentSession } from '../agent-session.js';
import { isBetweenTurns, sendTurn } from '../turn/charts.js';
import { endCompression } from '../turn/compression.js';
import { tailOf } from '../../system/truncate-text.js';
import { isSetUp, type AgentState } from '../core/state.js';
import type { Step } from '../core/step.js';
import { failExtensions } from '../extensions/changes.js';
import { createChild } from './children.js';
import { taskOutput } from './task-output.js';

const RETRY_MS = 500;
const OUTPUT_LENGTH = 2048;

type Setup = NonNullable<AgentState['setup']>;

/** Returns true if setup is complete. A failed setup runs again only when new work is requested. */
export function advanceSetup(step: Step): boolean {
  const { setup, compression, extensions } = step.state;
  if (
    setup?.state === 'failed' &&
    (!isBetweenTurns(step.state) || compression || extensions.value === 'waiting')
  )
    step.set({ setup: { state: 'running', attempt: setup.attempt + 1 } });
  return isSetUp(step.state);
}

function finishSetup(step: Step, setup: Setup, problem?: string): void {
  step.set({ setup: { ...setup, state: problem ? 'failed' : 'completed' } });
  if (!problem) return;
  const failure: Failure = { code: 'setup_failed', message: `The worktree's setup ${problem}` };
  sendTurn(step, { type: 'broke', failure });
  endCompression(step, failure.code);
  failExtensions(step, failure);
}

export class SetupRunner {
  #busy = false;

  constructor(private readonly session: AgentSession) {}

  review(): void {
    const { stored, open, host } = this.session;
    const { setup } = stored;
    if (this.#busy || !open || setup?.state !== 'running' || !host.family.complete) return;
    if (setup.taskId && host.family.find(setup.taskId)?.finished === false) return;
    this.#busy = true;
    void this.#proceed(setup).finally(() => {
      this.#busy = false;
      this.session.runInBackground(() => this.review());
    });
  }

  async #proceed(setup: Setup): Promise<void> {
    const { session } = this;
    try {
      const work = setup.taskId ? await this.#judge(setup, setup.taskId) : await this.#start(setup);
      if (session.open) session.step(work);
    } catch (error) {
      if (codeOf(error) !== 'unavailable')
        session.host.log.error(
          { err: error, sessionId: session.id },
          "a worktree's setup is held up",
        );
      await new Notifier().wait(RETRY_MS);
    }
  }

  async #start(setup: Setup): Promise<(step: Step) => void> {
    const { session } = this;
    const hash = hashOf(`${session.id} setup ${setup.attempt}`);
    try {
      const params = { command: session.setup.setupCommand, title: 'setup' };
      // `parse` returns a call of the method that it was given.
      const call = session.host.family.parse(
        session.owner,
        'terminal.start',
        params,
      ) as Call<'terminal.start'>;
      const taskId = await createChild(session, call, { hash, fingerprint: hash });
      return (step) => step.set({ setup: { ...setup, taskId } });
    } catch (error) {
      if (codeOf(error) === 'unavailable') throw error;
      return (step) => finishSetup(step, setup, `could not be started: ${messageOf(error)}`);
    }
  }

  async #judge(setup: Setup, taskId: string): Promise<(step: Step) => void> {
    const task = this.session.host.family.find(taskId);
    const { exitCode, signal, cutShort, lostReason } = task?.chart.context ?? {};
    if (exitCode === 0 && !cutShort) return (step) => finishSetup(step, setup);
    const how = lostReason
      ? 'was lost'
      : !task || cutShort
        ? 'was cancelled'
        : signal
          ? `was killed by ${signal}`
          : `exited with status ${exitCode}`;
    const output =
      task && tailOf((await taskOutput(this.session, task).catch(() => '')).trim(), OUTPUT_LENGTH);
    return (step) =>
      finishSetup(step, setup, `${how}.${output ? ` Its output ends with:\n${output}` : ''}`);
  }
}
