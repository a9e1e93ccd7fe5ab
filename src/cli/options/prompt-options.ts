// Builds an agent's prompt from a command's arguments, stdin and `--file` options.
import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { buffer, text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../io/usage-error.js';
import { collectValues } from './option-values.js';

type Prompt = Pick<Params<'agent.prompt'>, 'text' | 'input'>;

const IMAGE_TYPES = new Map(
  Object.entries({
    '.png': 'png',
    '.jpg': 'jpeg',
    '.jpeg': 'jpeg',
    '.gif': 'gif',
    '.webp': 'webp',
  }),
);

export interface PromptOptions {
  file?: string[];
  detach?: boolean;
}

export function addPromptOptions(command: Command): Command {
  return command
    .option(
      '-f, --file <path>',
      'attach a text file or image, or - for stdin (repeatable)',
      collectValues,
    )
    .option('-d, --detach', 'return as soon as the prompt is stored');
}

async function readAttachment(path: string): Promise<NonNullable<Prompt['input']>[number]> {
  let data: Buffer;
  try {
    data = path === '-' ? await buffer(process.stdin) : readFileSync(path);
  } catch (error) {
    throw new UsageError(`Can't read --file: ${messageOf(error)}`);
  }
  const [name, image] = [
    path === '-' ? 'stdin' : basename(path),
    IMAGE_TYPES.get(extname(path).toLowerCase()),
  ];
  if (image) return { type: 'input_image', name, mime_type: `image/${image}`, data };
  if (isUtf8(data) && !data.includes(0)) return { type: 'input_file', name, text: data.toString() };
  throw new UsageError(
    `Can't attach ${path}: it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image.`,
  );
}

export async function promptOf(words: string[], { file = [] }: PromptOptions): Promise<Prompt> {
  const input = await Promise.all(file.map(readAttachment));
  const text =
    words.length > 0 || file.includes('-') || process.stdin.isTTY
      ? words.join(' ')
      : await readAll(process.stdin);
  if (text.trim() === '' && input.length === 0)
    throw new UsageError('The prompt is empty. Pass it as arguments or on stdin.');
  return { text, input };
}
