// Records the operations that callers can follow with `session.operation`.
import type { Operation } from '../../protocol/session.js';
import { newId } from '../../system/new-id.js';
import type { AgentTables } from './state.js';
import { isBetweenTurns } from './status.js';
import type { Step } from './step.js';

const OPERATIONS_KEPT = 64;

/** Returns the operation's id. An operation on a turn that has already ended is complete at once. */
export function beginOperation(
  step: Step,
  type: Operation['type'],
  about: Pick<AgentTables['operations'], 'turnId' | 'serverId' | 'taskId'> = {},
): string {
  const { turnId } = about;
  const operationId = newId('op');
  const turnHasEnded =
    turnId !== undefined &&
    (turnId !== step.state.turn.context.turnId || isBetweenTurns(step.state));
  step.put('operations', operationId, {
    operationId,
    type,
    status: turnHasEnded ? 'completed' : 'running',
    ...about,
  });
  // The current compression and extensions change still refer to their operations.
  step.prune(
    'operations',
    OPERATIONS_KEPT,
    (each) =>
      ![step.state.compression, step.state.extensions.context].some(
        (kept) => kept?.operationId === each.operationId,
      ),
  );
  return operationId;
}
