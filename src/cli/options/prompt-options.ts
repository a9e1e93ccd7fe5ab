// The prompt that a command's words, its stdin and its `--file` options make.
import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { buffer, text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../commands/shared/command.js';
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
      'attach a text file or an image; - is stdin (repeatable)',
      collectValues,
    )
    .option('-d, --detach', 'leave once the prompt is stored');
}

async function blockOf(path: string): Promise<NonNullable<Prompt['input']>[number]> {
  let data: Buffer;
  try {
    data = path === '-' ? await buffer(process.stdin) : readFileSync(path);
  } catch (error) {
    throw new UsageError(`--file can't be read: ${messageOf(error)}`);
  }
  const [name, image] = [
    path === '-' ? 'stdin' : basename(path),
    IMAGE_TYPES.get(extname(path).toLowerCase()),
  ];
  if (image) return { type: 'input_image', name, mime_type: `image/${image}`, data };
  if (isUtf8(data) && !data.includes(0)) return { type: 'input_file', name, text: data.toString() };
  throw new UsageError(`${path} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image.`);
}

export async function promptOf(words: string[], { file = [] }: PromptOptions): Promise<Prompt> {
  const input = await Promise.all(file.map(blockOf));
  const text =
    words.length > 0 || file.includes('-') || process.stdin.isTTY
      ? words.join(' ')
      : await readAll(process.stdin);
  if (text.trim() === '' && input.length === 0)
    throw new UsageError('Give a prompt, as words or on stdin.');
  return { text, input };
}
