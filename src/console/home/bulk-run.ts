// Runs one operation on many sessions, a few at a time, and keeps the selection in step.
import type { SessionFacts } from 'holdfast/browser';
import pLimit from 'p-limit';
import type { OperationType } from '../sessions/operation-plan.js';
import {
  CONCURRENT_SESSIONS,
  performIfUnchanged,
  SessionChanged,
  type Confirmed,
} from '../sessions/operations.js';
import type { Mutate, MutateByMethod } from '../state/actions.js';
import { messageOf } from '../state/errors.js';
import type { AppState } from '../state/login.js';
import { setSelected } from './selection.js';

export interface Skipped {
  facts: SessionFacts;
  reason: string;
}

export interface Progress {
  total: number;
  done: number;
  failed: Skipped[];
}

interface BulkRun {
  type: OperationType;
  targets: Confirmed[];
  mutate: Mutate;
  /** No session is begun after this aborts. Those that were begun are completed. */
  stop: AbortSignal;
  onProgress(progress: Progress): void;
}

export async function runBulk(
  app: AppState,
  { type, targets, mutate, stop, onProgress }: BulkRun,
): Promise<Progress> {
  const done: SessionFacts[] = [];
  const failed: Skipped[] = [];
  const progress = (): Progress => ({ total: targets.length, done: done.length, failed });
  const runOne = async (target: Confirmed): Promise<void> => {
    if (stop.aborted) return;
    let isBegun = false;
    const begin: MutateByMethod = (method, params) => {
      isBegun = true;
      return mutate(method, params);
    };
    try {
      await performIfUnchanged(app, begin, type, target, stop);
      done.push(target.facts);
    } catch (error) {
      if (stop.aborted && !isBegun) return;
      const prefix = error instanceof SessionChanged ? 'Changed after you confirmed. ' : '';
      failed.push({ facts: target.facts, reason: prefix + messageOf(error) });
    }
    onProgress(progress());
  };
  onProgress(progress());
  // Tasks go before their agent, whose close would otherwise count as a change to them.
  const newestFirst = targets.toSorted((a, b) => b.facts.createdAt - a.facts.createdAt);
  await pLimit(CONCURRENT_SESSIONS).map(newestFirst, runOne);
  setSelected(done, false);
  // Older sessions may now fit in the list.
  app.overview.relist();
  return progress();
}
