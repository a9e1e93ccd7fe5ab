// Queues messages to the agent in the outbox. A message is stored with the step that caused it, and
// sent afterwards. The keeper applies each numbered operation once, so resending after a crash is safe.
import type {
  AuthenticateRequest,
  CancelNotification,
  ContentBlock,
  InitializeRequest,
  LoadSessionRequest,
  NewSessionRequest,
  PromptRequest,
  ResumeSessionRequest,
  SetSessionConfigOptionRequest,
  SetSessionModeRequest,
} from '@agentclientprotocol/sdk';
import type { AgentSession } from '../agent-session.js';
import type { PromptBlock } from '../turn/prompts.js';
import type { AgentTables, Frame } from '../core/state.js';
import type { Step } from '../core/step.js';
import { openingParams } from '../process/launch.js';

interface Requests {
  initialize: InitializeRequest;
  authenticate: AuthenticateRequest;
  /** Predates config options. Some agents still need it, though ACP's schema has dropped it. */
  'session/set_model': { sessionId: string; modelId: string };
  'session/new': NewSessionRequest;
  'session/resume': ResumeSessionRequest;
  'session/load': LoadSessionRequest;
  'session/prompt': PromptRequest;
  'session/set_mode': SetSessionModeRequest;
  'session/set_config_option': SetSessionConfigOptionRequest;
}

const ZERO_WIDTH_SPACE = '\u200b';

function enqueue(step: Step, frame: Frame): void {
  const { runtime, lastOp } = step.state;
  // A process that is being killed gets no further messages.
  if (runtime.context.failure) return;
  step.set({ lastOp: lastOp + 1 });
  step.put('outbox', String(lastOp + 1), frame);
}

export function request<Method extends keyof Requests>(
  step: Step,
  pending: AgentTables['requests'],
  method: Method,
  params: Requests[Method],
  later: Omit<Frame, 'message'> = {},
): void {
  const id = step.state.lastOp + 1;
  step.put('requests', String(id), pending);
  step.set({ waitingSince: step.now });
  enqueue(step, { message: { id, method, params }, ...later });
}

export function requestPrompt(step: Step, promptFile: string): void {
  const params = { sessionId: step.state.peer.sessionId ?? '', prompt: [] };
  request(step, { purpose: 'prompt' }, 'session/prompt', params, { promptFile });
}

/** Sends a short prompt verbatim, without a prompt file. */
export function requestText(step: Step, purpose: 'prompt' | 'compress', text: string): void {
  const sessionId = step.state.peer.sessionId ?? '';
  request(step, { purpose }, 'session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
}

export function notify(step: Step, method: 'session/cancel', params: CancelNotification): void {
  enqueue(step, { message: { method, params } });
}

export function reply(step: Step, id: string | number, result: object): void {
  enqueue(step, { message: { id, result } });
}

export function replyError(step: Step, id: string | number, code: number, message: string): void {
  enqueue(step, { message: { id, error: { code, message } } });
}

export function closeStdin(step: Step): void {
  enqueue(step, {});
}

function contentOf(block: PromptBlock, embedsFiles: boolean): ContentBlock {
  if (block.type === 'input_image')
    return {
      type: 'image',
      mimeType: block.mime_type,
      data: Buffer.from(block.data).toString('base64'),
    };
  // Agents treat a leading slash, and in one case a leading `$`, as a command that could change their
  // mode or settings. A zero-width space prevents that.
  if (block.type === 'input_text')
    return {
      type: 'text',
      text: block.isCommand ? block.text : block.text.replace(/^(?=\s*[/$])/, ZERO_WIDTH_SPACE),
    };
  const { name, mime_type: mimeType, text } = block;
  if (!embedsFiles)
    return { type: 'text', text: `The attached file ${JSON.stringify(name)}:\n\n${text}` };
  return {
    type: 'resource',
    resource: {
      uri: `attachment:///${encodeURIComponent(name.replace(/\p{Cs}/gu, '?'))}`,
      mimeType,
      text,
    },
  };
}

/** Returns no bytes for the frame that closes stdin. */
export function encodeFrame(
  session: AgentSession,
  { message, promptFile, withServers }: Frame,
): Uint8Array[] {
  const { prompts, stored } = session;
  if (!message) return [];
  const prompt =
    promptFile &&
    prompts
      .read(promptFile)
      .blocks.map((block) => contentOf(block, stored.offer?.embeddedFiles ?? false));
  const later = prompt ? { prompt } : withServers && openingParams(session);
  const params = later ? { ...message.params, ...later } : message.params;
  return [Buffer.from(`${JSON.stringify({ jsonrpc: '2.0', ...message, params })}\n`)];
}
