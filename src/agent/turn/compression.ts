// Compresses the agent's history, using a prompt that is not a turn and whose output is discarded.
import { requestText } from '../acp/frames.js';
import { beginOperation } from '../core/operations.js';
import type { Step } from '../core/step.js';

export const COMPRESSION_MS = 600_000;

export function beginCompression(step: Step): string {
  const operationId = beginOperation(step, 'compress');
  step.set({ compression: { operationId, sent: false } });
  return operationId;
}

/** Sends a requested compression. Call it only when the agent is ready and idle. */
export function sendCompression(step: Step): void {
  const { compression, offer, peer } = step.state;
  if (!compression) return;
  if (!offer?.compressWith) return endCompression(step, 'unsupported');
  // There is no history to compress, and some agents would report an error.
  if (!peer.prompted) return endCompression(step);
  requestText(step, 'compress', offer.compressWith);
  step.set({ compression: { ...compression, sent: true } });
}

export function endCompression(step: Step, failureCode?: string): void {
  const { operationId, sent } = step.state.compression ?? {};
  if (!operationId) return;
  if (sent) step.set({ lastPrompt: { endedAt: step.now } });
  const compactionRevision = step.state.compactionRevision + (failureCode ? 0 : 1);
  const status = failureCode ? 'failed' : 'completed';
  step.put('operations', operationId, {
    operationId,
    type: 'compress',
    status,
    failureCode,
    compactionRevision,
  });
  step.set({ compression: null, compactionRevision, updatedAt: step.now, waitingSince: step.now });
}
