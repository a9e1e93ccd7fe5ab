// What a tool call's message says, whichever of the places an agent says it in.
import { isPlainObject } from '../../protocol/codec.js';
import { posixQuote } from '../../terminal/shell/quoting.js';
import type { Subject } from '../policy/decide.js';
import { MAX_LINE_LENGTH } from '../policy/shell-line.js';
import type { ToolRecord } from '../state.js';
import type { ToolCall } from './messages.js';

export interface ToolReport extends Pick<
  ToolCall,
  'toolCallId' | 'name' | 'title' | 'kind' | 'status'
> {
  /** As JSON. */
  input?: string;
  /** All of it so far. */
  output?: string;
  exitedBadly: boolean;
}

const PATH_FIELD =
  /^(?:file_?path|path|absolute_path|notebook_path|source|destination|(?:old|new|move)_?path)$/i;
const MAX_PATHS = 64;
const MAX_PATH_LENGTH = 4096;

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

function outputOf({ content, rawOutput }: ToolCall): string | undefined {
  const parts = content.flatMap((part) => {
    if (part.path === undefined) return part.content?.text ?? [];
    const marked = (mark: string, text = ''): string =>
      text && `${text.replace(/\n$/, '').replace(/^/gm, mark)}\n`;
    return `--- ${part.path}\n+++ ${part.path}\n${marked('-', part.oldText)}${marked('+', part.newText)}`;
  });
  if (parts.length > 0) return parts.join('\n');
  return rawOutput === undefined || rawOutput === null
    ? undefined
    : (textIn(rawOutput) ?? JSON.stringify(rawOutput));
}

export function readToolReport(call: ToolCall): ToolReport {
  const { toolCallId, title, kind, status, rawInput, rawOutput, _meta } = call;
  const input = JSON.stringify(rawInput ?? {});
  const exitCode = Object(rawOutput).exitCode ?? Object(Object(rawOutput).metadata).exit;
  return {
    ...{ toolCallId, title, kind, status },
    name: call.name ?? textIn(_meta?.toolName)?.slice(0, 128),
    input: input === '{}' ? undefined : input,
    output: outputOf(call),
    exitedBadly: typeof exitCode === 'number' && exitCode !== 0,
  };
}

/** For a person to judge by, when the agent has given no input. */
export function describedInput({ locations, content }: ToolCall): string {
  return locations.length + content.length > 0 ? JSON.stringify({ locations, content }) : '';
}

/** `input` is the tool's, as JSON, which an earlier message may have given. */
export function subjectOf(
  { toolName: name, kind }: ToolRecord,
  call: ToolCall,
  input: string,
  meta: Record<string, unknown> | undefined,
): Subject {
  const parsed: unknown = input && JSON.parse(input);
  const fields = isPlainObject(parsed) ? parsed : {};
  const command = Array.isArray(fields.command)
    ? fields.command
        .map((word) => posixQuote(typeof word === 'string' ? word : JSON.stringify(word)))
        .join(' ')
    : textIn(fields.command);
  const url = textIn(fields.url);
  const named = [
    ...[...call.locations, ...call.content].map(({ path }) => path),
    ...Object.entries(fields).map(([field, value]) => PATH_FIELD.test(field) && value),
  ];
  const paths = [...new Set(named.flatMap((path) => textIn(path) ?? []))];
  const allKnown =
    paths.length <= MAX_PATHS &&
    paths.join('').length <= MAX_PATHS * 256 &&
    paths.every(({ length }) => length <= MAX_PATH_LENGTH);
  return {
    name,
    kind,
    // One more than is parsed, so that the rest is known to be missing.
    command: command?.slice(0, MAX_LINE_LENGTH + 1),
    url: url && url.length <= MAX_PATH_LENGTH ? url : undefined,
    paths: allKnown ? paths : undefined,
    forPerson:
      kind === 'switch_mode' ||
      [meta, call._meta].some((each) => each?.qwenInteractionKind === 'user_question'),
  };
}
