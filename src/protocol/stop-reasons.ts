// Why an agent stopped, in words. Kept apart from the schemas, so that a client can use it without loading them.

const STOP_REASONS: Record<string, string> = {
  max_tokens: 'The answer was cut off at the token limit.',
  max_turn_requests: 'The agent stopped at its limit of model requests for one turn.',
  refusal: 'The model refused to go on.',
  denied: 'The agent stopped at a denial.',
  cancelled: 'The agent cancelled the turn itself.',
};

/** Returns nothing for a turn that simply ended. */
export function describeStop(stopReason = 'end_turn'): string | undefined {
  if (stopReason === 'end_turn') return undefined;
  return Object.hasOwn(STOP_REASONS, stopReason)
    ? STOP_REASONS[stopReason]
    : `The agent stopped with the reason ${JSON.stringify(stopReason)}.`;
}

/** The agent ran into a limit, so its answer or its work is incomplete. */
export function isCutShort(stopReason: string | undefined): boolean {
  return stopReason === 'max_tokens' || stopReason === 'max_turn_requests';
}
