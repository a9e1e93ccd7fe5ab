// Turns the agent's `session/update` notifications into events.
import { releaseRequests } from '../actions.js';
import { headOf } from '../../system/text-ends.js';
import type { Step } from '../step.js';
import { updateTool } from '../tools.js';
import type { Update } from './messages.js';
import { amendOffer, takeOptions } from './opening.js';
import { readToolReport } from './tool-report.js';

/** Of one event's text, so that it fits a message. */
const DELTA_LENGTH = 16 << 10;

function noteContext(step: Step, inputTokens: number | undefined, size: number | undefined): void {
  const { peer, modelContext: last } = step.state;
  // After a cancel, one agent reports that nothing is used.
  if (!inputTokens || !size) return;
  if (
    inputTokens === last?.inputTokens &&
    size === last.contextWindowSize &&
    peer.model === last.modelId
  )
    return;
  const modelContext = {
    modelId: peer.model,
    inputTokens,
    contextWindowSize: size,
    observedAt: step.now,
  };
  step.set({ modelContext });
  step.announce({ type: 'context_changed', data: { modelContext } });
}

function say(
  step: Step,
  type: 'assistant_delta' | 'assistant_thought',
  whole: string,
  messageId = '',
): void {
  const open = `${type} ${messageId}`;
  const itemId = step.state.items.open === open ? step.lastItem : step.newItem(open);
  for (
    let at = 0, text;
    (text = headOf(whole.slice(at, at + DELTA_LENGTH + 1), DELTA_LENGTH));
    at += text.length
  )
    step.announce({ type, data: { itemId, text } });
}

export function takeUpdate(step: Step, update: Update): void {
  const { turn, peer, offer, modelContext } = step.state;
  // What comes outside a turn is a replay of the history, or a compression's summary.
  const { inFlight } = turn.context;
  switch (update.sessionUpdate) {
    case 'agent_message_chunk':
    case 'agent_thought_chunk': {
      const { content, messageId, sessionUpdate, _meta } = update;
      noteContext(step, _meta?.contextCompression?.newTokenCount, modelContext?.contextWindowSize);
      // What a sub-agent says is no part of the answer.
      const answers = sessionUpdate === 'agent_message_chunk' && !_meta?.parentToolCallId;
      const type = answers ? 'assistant_delta' : 'assistant_thought';
      return inFlight && content.text ? say(step, type, content.text, messageId) : undefined;
    }
    case 'tool_call':
    case 'tool_call_update': {
      const isLate =
        update.sessionUpdate === 'tool_call_update' && !step.table('tools').has(update.toolCallId);
      if (inFlight && !isLate) updateTool(step, readToolReport(update));
      return releaseRequests(step);
    }
    case 'usage_update':
      return noteContext(step, update.used, update.size);
    case 'current_mode_update':
      return step.set({ peer: { ...peer, mode: update.currentModeId } });
    case 'config_option_update':
      return takeOptions(step, update.configOptions);
    case 'available_commands_update': {
      const command = update.availableCommands.find(
        ({ name }) => name === 'compress' || name === 'compact',
      );
      return amendOffer(step, {
        compressWith: offer?.compressWith ?? (command && `/${command.name}`),
      });
    }
  }
}
