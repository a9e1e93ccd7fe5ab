// A compression of the agent's history: a prompt that is no turn, and whose output is not kept.
import { requestText } from '../acp/frames.js';
import type { Step } from '../core/step.js';
import { beginOperation } from './turns.js';

export const COMPRESSION_MS = 600_000;

export function beginCompression(step: Step): string {
  const operationId = beginOperation(step, 'compress');
  step.set({ compression: { operationId, sent: false } });
  return operationId;
}

/** The agent is ready, and has nothing else to do. */
export function sendCompression(step: Step): void {
  const { compression, offer, peer } = step.state;
  if (!compression) return;
  if (!offer?.compressWith) return endCompression(step, 'unsupported');
  // With no history there is nothing to do, and an agent may take the request for a fault.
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
