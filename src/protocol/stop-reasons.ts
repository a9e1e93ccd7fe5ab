// Describes why an agent stopped. Separate from the schemas, so that clients can import it without
// loading zod.

const STOP_REASONS: Record<string, string> = {
  max_tokens: 'The answer was cut off at the token limit.',
  max_turn_requests: 'The agent stopped at its limit of model requests for one turn.',
  refusal: 'The model refused to go on.',
  denied: 'The agent stopped at a denial.',
  cancelled: 'The agent cancelled the turn itself.',
};

/** Returns `undefined` for a turn that ended normally. */
export function describeStop(stopReason = 'end_turn'): string | undefined {
  if (stopReason === 'end_turn') return undefined;
  return Object.hasOwn(STOP_REASONS, stopReason)
    ? STOP_REASONS[stopReason]
    : `The agent stopped with the reason ${JSON.stringify(stopReason)}.`;
}

/** Whether the agent hit a limit, so that its answer or its work is incomplete. */
export function isCutShort(stopReason: string | undefined): boolean {
  return stopReason === 'max_tokens' || stopReason === 'max_turn_requests';
}
