// Messages to the agent. Each is stored with the step that it follows from, and is sent after that.
// Its keeper takes each operation once, so one that is sent again after a crash does not arrive twice.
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
  /** From before config options, and no longer in the schema. */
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
  // One that is being killed is told nothing more.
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

/** For a short text that is sent as it is. */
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
  // Agents run a prompt that begins with a slash, and one also with `$`, as a command, which can change
  // their mode or settings.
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

/** Empty for the end of the input. */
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
