// Runs a worktree's `setup` command. It is a terminal among the agent's tasks,
// so it survives a crash and can be watched and typed into. The agent does not
// start until the command has succeeded.
import type { Failure } from '../../protocol/agent.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import { Notifier } from '../../system/timers.js';
import { tailOf } from '../../system/truncate-text.js';
import type { AgentHost } from '../agent-host.js';
import type { AgentState } from '../core/state.js';
import { isBetweenTurns, isOpen, isSetUp } from '../core/status.js';
import type { Step, Steps } from '../core/step.js';
import type { AgentStore } from '../core/store.js';
import { failExtensions } from '../extensions/changes.js';
import { endCompression } from '../turn/compression.js';
import { sendTurn } from '../turn/turns.js';
import { createChild, type ParentDeps } from './children.js';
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

interface SetupDeps extends ParentDeps {
  readonly host: Pick<AgentHost, 'family' | 'log'>;
  readonly steps: Steps;
}

export class SetupRunner {
  #busy = false;

  constructor(
    private readonly store: Pick<
      AgentStore,
      'id' | 'owner' | 'state' | 'healthy' | 'chart' | 'runInBackground'
    >,
    private readonly deps: SetupDeps,
  ) {}

  reconcile(): void {
    const { host } = this.deps;
    const { setup } = this.store.state;
    if (this.#busy || !isOpen(this.store) || setup?.state !== 'running' || !host.family.complete)
      return;
    if (setup.taskId && host.family.find(setup.taskId)?.store.finished === false) return;
    this.#busy = true;
    void this.#advance(setup).finally(() => {
      this.#busy = false;
      this.store.runInBackground(() => this.reconcile());
    });
  }

  async #advance(setup: Setup): Promise<void> {
    const { store, deps } = this;
    try {
      const work = setup.taskId
        ? await this.#checkResult(setup, setup.taskId)
        : await this.#start(setup);
      if (isOpen(store)) deps.steps.run(work);
    } catch (error) {
      if (codeOf(error) !== 'unavailable')
        deps.host.log.error(
          { err: error, sessionId: store.id },
          "could not advance a worktree's setup; retrying",
        );
      await new Notifier().wait(RETRY_MS);
    }
  }

  async #start(setup: Setup): Promise<(step: Step) => void> {
    const { store, deps } = this;
    const hash = hashOf(`${store.id} setup ${setup.attempt}`);
    try {
      const params = { command: deps.agent.setup.setupCommand, title: 'setup' };
      // `parse` returns a call of the method that it was given.
      const call = deps.host.family.parse(
        store.owner,
        'terminal.start',
        params,
      ) as Call<'terminal.start'>;
      const taskId = await createChild(deps, call, { hash, fingerprint: hash });
      return (step) => step.set({ setup: { ...setup, taskId } });
    } catch (error) {
      if (codeOf(error) === 'unavailable') throw error;
      return (step) => finishSetup(step, setup, `could not be started: ${messageOf(error)}`);
    }
  }

  async #checkResult(setup: Setup, taskId: string): Promise<(step: Step) => void> {
    const task = this.deps.host.family.find(taskId);
    const { exitCode, signal, cutShort, lostReason } = task?.store.chart.context ?? {};
    if (exitCode === 0 && !cutShort) return (step) => finishSetup(step, setup);
    const how = lostReason
      ? 'was lost'
      : !task || cutShort
        ? 'was cancelled'
        : signal
          ? `was killed by ${signal}`
          : `exited with code ${exitCode}`;
    // The failure is reported even if the output can't be read.
    const output =
      task &&
      tailOf((await taskOutput(this.deps.host.family, task).catch(() => '')).trim(), OUTPUT_LENGTH);
    return (step) =>
      finishSetup(step, setup, `${how}.${output ? ` Its output ends with:\n${output}` : ''}`);
  }
}
