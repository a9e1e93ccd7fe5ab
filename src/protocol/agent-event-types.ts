// The event types that only agent sessions emit. Separate from the schemas, so that clients can
// import them without loading zod.

export const AGENT_EVENT_TYPES = [
  'accepted',
  'runtime_queued',
  'runtime_starting',
  'runtime_ready',
  'runtime_released',
  'runtime_failed',
  'agent_started',
  'assistant_thought',
  'assistant_delta',
  'assistant_content',
  'plan_updated',
  'notice',
  'tool_requested',
  'tool_started',
  'tool_result_updated',
  'tool_completed',
  'action_updated',
  'context_changed',
  'cancelling',
  'cancelled',
  'completed',
  'failed',
  'stream_gap',
] as const;
