// Keeps each prompt in a file until its turn has ended, because prompts
// can be too large for the journal.
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import type { QueuedMessage } from '../../protocol/agent-methods.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import { pack, unpack } from '../../protocol/msgpack.js';
import type { BlobReference, PromptParams } from '../../protocol/prompt.js';
import type { SessionServices } from '../../session/session-services.js';
import { syncSoon } from '../../store/append-file.js';
import { resolveBlob } from '../../store/blobs.js';
import { writeAtomically } from '../../system/files.js';
import { newId } from '../../system/new-id.js';
import { headOf } from '../../system/truncate-text.js';
import { activeTurnIdOf } from '../core/status.js';
import type { StoreView } from '../core/store.js';

/** Just below a keeper's frame limit. JSON escaping can make a text six times larger. */
const MAX_ENCODED_BYTES = 30 << 20;

export type PromptBlock =
  /** Only a text marked `isCommand` may reach the agent with a leading slash. */
  | { type: 'input_text'; text: string; isCommand?: true }
  | { type: 'input_file'; name: string; mime_type?: string; text: string }
  | { type: 'input_image'; name?: string; mime_type: string; data: Uint8Array };

export interface StoredPrompt {
  file: string;
  blocks: PromptBlock[];
}

function sizeOf(block: PromptBlock): number {
  return Buffer.byteLength('data' in block ? block.data : block.text);
}

export function textOf(blocks: PromptBlock[]): string {
  return blocks.flatMap((block) => (block.type === 'input_text' ? block.text : [])).join('\n\n');
}

export function summaryOf(
  blocks: PromptBlock[],
  length: number,
): Pick<QueuedMessage, 'text' | 'truncated' | 'attachments'> {
  const fullText = textOf(blocks);
  const attachments = blocks.flatMap((block) =>
    block.type === 'input_text'
      ? []
      : {
          type: block.type,
          name: block.name,
          mime_type: block.mime_type,
          byteLength: sizeOf(block),
        },
  );
  return {
    text: headOf(fullText, length),
    truncated: fullText.length > length || undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}

export class PromptFiles {
  constructor(
    private readonly store: Pick<StoreView, 'directory' | 'owner' | 'state' | 'journal'>,
    private readonly services: Pick<SessionServices, 'settings' | 'layout'>,
  ) {}

  get #directory(): string {
    return `${this.store.directory}/prompts`;
  }

  save(params: PromptParams): StoredPrompt {
    return this.#write(this.#resolve(params));
  }

  saveCommand(text: string): StoredPrompt {
    return this.#write([{ type: 'input_text', text, isCommand: true }]);
  }

  #write(blocks: PromptBlock[]): StoredPrompt {
    const prompt = { file: newId('prompt'), blocks };
    const encoded = prompt.blocks.map((block) =>
      'data' in block ? (block.data.length * 4) / 3 : Buffer.byteLength(JSON.stringify(block.text)),
    );
    if (encoded.reduce((sum, bytes) => sum + bytes, 0) > MAX_ENCODED_BYTES)
      throw new HoldfastError(
        'payload_too_large',
        'The prompt is over 30 MiB as JSON. Is one of its files not text?',
      );
    const path = `${this.#directory}/${prompt.file}`;
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    writeAtomically(path, pack(prompt.blocks));
    syncSoon(path);
    return prompt;
  }

  read(file: string): StoredPrompt {
    // `#write` packed this file from blocks.
    return { file, blocks: unpack(readFileSync(`${this.#directory}/${file}`)) as PromptBlock[] };
  }

  /** Removes the files that neither the active turn nor a queued follow-up needs. */
  removeUnused(): void {
    const { journal, state } = this.store;
    const activeTurnId = activeTurnIdOf(state) ?? '';
    const holders = [journal.table('turns').get(activeTurnId), ...journal.table('queue').values()];
    const needed = new Set(holders.map((each) => each?.promptFile));
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    for (const file of readdirSync(this.#directory))
      if (!needed.has(file)) rmSync(`${this.#directory}/${file}`);
  }

  #resolve({ text, input = [] }: PromptParams): PromptBlock[] {
    const { owner, state } = this.store;
    const { layout, settings } = this.services;
    const bytesOf = (part: Uint8Array | BlobReference): Uint8Array =>
      resolveBlob(layout, owner, part);
    const limit = settings['limits.prompt'];
    let total = 0;
    return [...(text ? [{ type: 'input_text', text } as const] : []), ...input].map((part) => {
      const block: PromptBlock =
        'data' in part
          ? { ...part, data: bytesOf(part.data) }
          : {
              ...part,
              text:
                typeof part.text === 'string'
                  ? part.text
                  : Buffer.from(bytesOf(part.text)).toString(),
            };
      if (block.type === 'input_image' && state.offer?.images === false)
        throw new HoldfastError('unsupported', 'This agent does not accept images.');
      if ((total += sizeOf(block)) <= limit) return block;
      throw new HoldfastError(
        'payload_too_large',
        `The prompt is over ${limit} bytes in total (limits.prompt).`,
        because('prompt_too_large', { limit }),
      );
    });
  }
}
