// Formats an agent's approval request, plan or question. Shows everything, since the end of a
// command can matter most.
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeQuestion } from '../../client/conversation-text.js';
import type { Question } from '../../protocol/agent-conversation.js';
import type { Action, Preview } from '../../protocol/agent.js';
import { isPlainObject } from '../../protocol/codec.js';
import { printable } from '../io/printable.js';
import { shortId } from '../resolve-session.js';
import { readFullText, type Part } from './read-item.js';
import { block, diffLines, linesOf, markdownLines, type Paint } from './styles.js';

/** The length at which the supervisor truncates `command`, minus one for a split surrogate pair. */
const MAX_COMMAND_LENGTH = 16_383;

/** Next to a diff, an edit's input field that is longer than this only repeats the file's text. */
const MAX_EDIT_FIELD_LENGTH = 200;

export interface RenderedDetails {
  /** The lines to show under `headlineOf`. */
  lines: string[];
  /** Part of the action could not be loaded, so the user has not seen all of it. */
  incomplete: boolean;
}

export function hasOption({ options }: Action, optionId: string): boolean {
  return options.some(({ id }) => id === optionId);
}

/** Completes a sentence that starts with the agent's name. */
export function headlineOf({ type, toolName }: Action): string {
  if (type === 'question') return 'has a question';
  return type === 'plan' ? 'proposes a plan' : `asks to use ${printable(toolName)}`;
}

function fieldsOf(input: string): [string, unknown][] {
  try {
    const parsed: unknown = JSON.parse(input);
    return isPlainObject(parsed) ? Object.entries(parsed) : [['input', parsed]];
  } catch {
    // The input is truncated or empty.
    return input ? [['input', input]] : [];
  }
}

/** The `|` prefix stops a value's later lines from posing as other fields. */
function fieldLines([name, value]: [string, unknown]): string[] {
  if (typeof value !== 'string') return [printable(`${name}: ${JSON.stringify(value)}`)];
  const [first, ...rest] = linesOf(value);
  return [`${printable(name)}: ${first}`, ...rest.map((line) => `| ${line}`)];
}

export async function detailsOf(
  agent: Pick<AgentHandle, 'call'>,
  action: Action,
  paint: Paint,
): Promise<RenderedDetails> {
  const { itemId, type, kind, title, toolName, command, url, paths = [], mcp, warning } = action;
  let incomplete = false;
  const read = async (part: Part, preview?: Preview): Promise<string> => {
    if (!preview?.truncated) return preview?.text ?? '';
    const { text, missing = false } = await readFullText(agent, itemId, part, preview.text);
    incomplete ||= missing;
    return text;
  };
  // A form's message is both its title and its input.
  const isForm = type === 'question' && title === action.inputPreview.text;
  const input = isForm ? '' : await read('input', action.inputPreview);
  const [diff, plan] = [await read('diff', action.diff), await read('plan', action.plan)];
  const commandTruncated = command !== undefined && command.length >= MAX_COMMAND_LENGTH;
  incomplete ||= commandTruncated && input.length <= command.length;

  const isRedundant = ([name, value]: [string, unknown]): boolean => {
    if (value === command || (plan && value === plan)) return true;
    if (type === 'question' && name === 'questions') return true;
    if (kind !== 'edit' || !diff) return false;
    const inDiff = typeof value === 'string' && linesOf(value).every((line) => diff.includes(line));
    return inDiff || JSON.stringify(value).length > MAX_EDIT_FIELD_LENGTH;
  };
  const fields = fieldsOf(input).filter((field) => !isRedundant(field));
  // Prefer the input's own field names, such as `destination`, to a generic `path`.
  const alreadyShown = new Set([toolName, command, ...fields.flatMap(([, value]) => value)]);
  const named: [string, unknown][] = [
    ['title', isForm ? undefined : title],
    ['MCP tool', mcp && `${mcp.tool}${mcp.server ? ` of the server ${mcp.server}` : ''}`],
    ...paths.map((path): [string, string] => ['path', path]),
    ['url', url],
  ];
  const rows: [string, unknown][] = [
    ...named.filter(([, value]) => !alreadyShown.has(value)),
    [commandTruncated ? 'start of the command' : 'command', command],
    ...fields,
  ];
  const lines = [
    ...(isForm && title ? linesOf(action.inputPreview.truncated ? `${title}…` : title) : []),
    ...rows.filter(([, value]) => value !== undefined).flatMap(fieldLines),
    ...(diff ? diffLines(diff, paint) : []),
    ...(plan ? markdownLines(plan, paint).map((line) => `| ${line}`) : []),
    ...(warning ? [paint('yellow', `Warning: ${printable(warning)}`)] : []),
  ];
  return { lines, incomplete };
}

/** Names the rules that "always" would add, and explains the one whose reach is not obvious. */
export function describeRules({ rules = [] }: Action): string {
  const list = rules
    .join(', ')
    .replace('Edit(./**)', '$&, for any file in its directory,')
    .replace(/,$/, '');
  return `the rule${rules.length === 1 ? '' : 's'} ${printable(list)}`;
}

const VALUE_FORMS = {
  text: 'TEXT',
  choice: 'CHOICE',
  choices: 'CHOICE',
  number: 'NUMBER',
  boolean: 'yes|no',
};

/** Shows a question in the form that `agent answer` accepts. */
function questionLines(question: Question): string[] {
  const { id, type, choices = [], freeText, required } = question;
  const notes = [
    type === 'choices' && 'repeatable',
    freeText && 'or any text',
    !required && 'optional',
  ].filter(Boolean);
  const form = `${id}=${VALUE_FORMS[type]}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`;
  return [
    ...linesOf(describeQuestion(question)),
    `  ${printable(form)}`,
    ...choices.map(({ value, label, description }) => {
      const about = [label !== value && label, description].filter(Boolean).join('. ');
      return printable(`  - ${value}${about ? `: ${about}` : ''}`);
    }),
  ];
}

function commandsFor(action: Action, session: string, idOnce: boolean): string[] {
  let commandCount = 0;
  const run = (verb: string, more = ''): string =>
    `holdfast agent ${verb} ${session} ${idOnce && commandCount++ > 0 ? 'ID' : shortId(action.actionId)}${more}`;
  const hasQuestions = Boolean(action.questions?.length);
  return [
    hasOption(action, 'allow') && (hasQuestions ? run('answer', ' NAME=VALUE...') : run('approve')),
    hasOption(action, 'always') && run('approve', ` --always    (adds ${describeRules(action)})`),
    run('deny', ' [--message TEXT]'),
  ].filter((line) => line !== false);
}

/**
 * Formats an action with the commands that answer it, addressed to `session`. With `idOnce`, only
 * the first command has the action's id, so that a script finds each id once.
 */
export function describeAction(
  subject: string,
  action: Action,
  { lines }: RenderedDetails,
  session: string,
  { idOnce = false } = {},
): string {
  const questions = (action.questions ?? []).flatMap(questionLines);
  return [
    block(`${subject} ${headlineOf(action)}`, [...lines, ...questions]),
    block('To answer:', commandsFor(action, session, idOnce)),
  ].join('\n');
}
