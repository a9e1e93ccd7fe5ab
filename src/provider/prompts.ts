// Converts prompts and queued follow-ups between the front end's blocks and Holdfast's.
import type { QueuedMessage } from '../protocol/agent-methods.js';
import type { Params, Result } from '../protocol/methods.js';
import type { ProviderCalls, CommandOptions, CallerParams, RequestOptions } from './calls.js';
import { providerError } from './errors.js';

type Block = NonNullable<Params<'agent.prompt'>['input']>[number];

export interface Prompt {
  text?: Params<'agent.prompt'>['text'];
  input?: (Block | { type: 'text' | 'input_text'; text: string })[];
}

export interface UserMessages {
  paused: boolean;
  messages: (Omit<QueuedMessage, 'state'> & {
    /** The message's position in the queue, from 1. */
    sequence: number;
    state: 'queued' | 'claimed';
    /** The text (cut if `truncated`), followed by the name of each attachment. */
    input: { type: 'text' | 'resource'; text: string }[];
  })[];
}

export interface QueueMember {
  query(id: string, options: RequestOptions): Promise<UserMessages>;
  command(
    id: string,
    command: CallerParams<'agent.queue', 'sessionId' | keyof Prompt> & Prompt,
    options: CommandOptions,
  ): Promise<UserMessages>;
}

/**
 * With attachments, the front end sends the text both as `text` and at the start of `input`. This
 * drops the duplicate.
 */
export function promptParams({ text, input }: Prompt): Pick<Params<'agent.prompt'>, keyof Prompt> {
  const blocks = input?.map((block): Block => {
    if (block.type === 'input_file' || block.type === 'input_image') return block;
    return { type: 'input_text', text: block.text };
  });
  const first = blocks?.[0]?.type === 'input_text' && blocks[0].text;
  // After a blank line, the block may continue with a list of the attached files.
  const repeated =
    typeof first === 'string' &&
    typeof text === 'string' &&
    (text === '' || `${first}\n\n`.startsWith(`${text}\n\n`));
  return { text: repeated ? undefined : text, input: blocks };
}

/** Holdfast lists attachments without their content, so they are shown by name. */
export function attachmentLines(attachments: QueuedMessage['attachments'] = []): string[] {
  return attachments.map(({ name, mime_type }) => `[Attached: ${name ?? mime_type}]`);
}

function messagesOf({ paused, messages }: Result<'agent.queue'>): UserMessages {
  return {
    paused,
    messages: messages.map((message, index) => ({
      ...message,
      sequence: index + 1,
      state: message.state === 'running' ? 'claimed' : 'queued',
      input: [
        { type: 'text', text: message.text },
        ...attachmentLines(message.attachments).map(
          (text) => ({ type: 'resource', text }) as const,
        ),
      ],
    })),
  };
}

export function queueMember({ call }: ProviderCalls): QueueMember {
  const query: QueueMember['query'] = async (sessionId, { clientId, signal }) =>
    messagesOf(await call('agent.queue', { sessionId, action: 'list' }, { clientId, signal }));
  return {
    query,
    async command(sessionId, command, options) {
      const { text, input, ...rest } = command;
      const { action, messageId, expectedRevision } = rest;
      // The edit box holds only the listed text, so saving it would drop the rest of the message.
      if (action === 'edit' && text === undefined && input?.length === 1) {
        const old = (await query(sessionId, options)).messages.find(
          ({ id, revision }) => id === messageId && revision === expectedRevision,
        );
        if (old?.truncated || old?.attachments)
          throw providerError(
            'unsupported',
            `An edit would lose this message's ${old.truncated ? 'end' : 'attachments'}. Withdraw it and send it again.`,
          );
      }
      const params = { ...rest, ...promptParams(command), sessionId };
      return messagesOf(await call('agent.queue', params, options));
    },
  };
}
