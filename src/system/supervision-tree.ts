// Drives the supervision charts for real children: a supervisor's shards, or the services of `up`.
import { createActor, toPromise, waitFor, type Actor } from 'xstate';
import { supervisedMachine, type RestartPolicy } from '../../machines/supervised.js';
import { supervisionMachine } from '../../machines/supervision.js';
import { messageOf } from '../protocol/errors.js';
import { steadyNow } from './clock.js';
import type { Logger } from './logger.js';

export interface ChildCallbacks {
  ready(): void;
  unresponsive(): void;
}

/** One run of a child, from launch to exit. */
export interface RunningChild {
  requestStop(): void;
  kill(): void;
  /** Resolves with a readable cause when the child has exited. */
  ended: Promise<string>;
}

export interface ChildSpec {
  name: string;
  policy: RestartPolicy;
  launch(reports: ChildCallbacks): RunningChild;
}

export const RESTART_POLICY: RestartPolicy = {
  maxRestarts: 30,
  windowMs: 60_000,
  backoffMs: 10,
  maxBackoffMs: 1000,
  startMs: 600_000,
  stopMs: 5000,
  retryFirstStart: false,
};

export class SupervisionTree {
  /** Resolves with false if the tree stopped before every child was ready. */
  readonly started: Promise<boolean>;
  /** Resolves when the tree has stopped: with the cause, if a child failed permanently. */
  readonly stopped: Promise<string | undefined>;
  readonly #tree: Actor<typeof supervisionMachine>;
  readonly #causes = new Map<string, string>();

  constructor(
    stages: ChildSpec[][],
    private readonly log: Logger,
  ) {
    const children = new Map(stages.flat().map((spec) => [spec.name, this.#supervise(spec)]));
    const sendTo = (names: string[], type: 'start' | 'stop'): void => {
      for (const name of names) children.get(name)?.send({ type });
    };
    const machine = supervisionMachine.provide({
      actions: {
        startChildren: ({ context }) => sendTo(context.awaited, 'start'),
        stopChildren: ({ context }) => sendTo(context.awaited, 'stop'),
      },
    });
    const input = stages.map((stage) => stage.map(({ name }) => name));
    this.#tree = createActor(machine, { input });
    this.#tree.start();
    this.started = waitFor(
      this.#tree,
      (snapshot) => snapshot.matches('running') || snapshot.status === 'done',
    ).then((snapshot) => snapshot.matches('running'));
    this.stopped = toPromise(this.#tree).then(() => {
      const { failedChild } = this.#tree.getSnapshot().context;
      return failedChild && `${failedChild} was given up: ${this.#causes.get(failedChild)}`;
    });
  }

  stop(): void {
    if (this.#tree.getSnapshot().status === 'active') this.#tree.send({ type: 'stop' });
  }

  #supervise({ name, policy, launch }: ChildSpec): Actor<typeof supervisedMachine> {
    let current: RunningChild | undefined;
    const ended = (cause: string): void => {
      const state = child.getSnapshot();
      const wasStopped = state.matches('asking') || state.matches('killing');
      if (!wasStopped) this.log.warn({ child: name, cause }, 'a child ended');
      this.#causes.set(name, cause);
      child.send({ type: 'ended', at: steadyNow() });
    };
    const machine = supervisedMachine.provide({
      actions: {
        launch: () => {
          try {
            current = launch({
              ready: () => child.send({ type: 'ready' }),
              unresponsive: () => child.send({ type: 'unresponsive' }),
            });
            void current.ended.catch(messageOf).then(ended);
          } catch (error) {
            queueMicrotask(() => ended(messageOf(error)));
          }
        },
        ask: () => current?.requestStop(),
        kill: () => current?.kill(),
        report: (_, type) => this.#tree.send({ type, child: name }),
      },
    });
    const child = createActor(machine, { input: policy });
    return child.start();
  }
}
