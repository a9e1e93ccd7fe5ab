// What a person needs to see before answering an action. All of it, since the end of a command can matter most.
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeQuestion } from '../../client/conversation-text.js';
import type { Question } from '../../protocol/agent-conversation.js';
import type { Action, Preview } from '../../protocol/agent.js';
import { isPlainObject } from '../../protocol/codec.js';
import { printable } from '../io/printable.js';
import { shortId } from '../resolve-session.js';
import { readFullText, type Part } from './read-item.js';
import { block, diffLines, linesOf, markdownLines, type Paint } from './styles.js';

/** Where an action's `command` is cut, less half of a surrogate pair. */
const COMMAND_LENGTH = 16_383;

/** Beside a diff, longer fields of an edit's input are the file's text again. */
const SETTING_LENGTH = 200;

export interface RenderedDetails {
  /** To stand under `headlineOf`. */
  lines: string[];
  /** A part of it can't be shown. */
  incomplete: boolean;
}

export function hasOption({ options }: Action, optionId: string): boolean {
  return options.some(({ id }) => id === optionId);
}

/** What follows the name of whoever asks. */
export function headlineOf({ type, toolName }: Action): string {
  if (type === 'question') return 'has a question';
  return type === 'plan' ? 'proposes a plan' : `asks to use ${printable(toolName)}`;
}

function fieldsOf(input: string): [string, unknown][] {
  try {
    const parsed: unknown = JSON.parse(input);
    return isPlainObject(parsed) ? Object.entries(parsed) : [['input', parsed]];
  } catch {
    // It is cut short, or there is none.
    return input ? [['input', input]] : [];
  }
}

/** The bar keeps a value's later lines from passing for other fields. */
function fieldLines([name, value]: [string, unknown]): string[] {
  if (typeof value !== 'string') return [printable(`${name}: ${JSON.stringify(value)}`)];
  const [first, ...rest] = linesOf(value);
  return [`${printable(name)}: ${first}`, ...rest.map((line) => `| ${line}`)];
}

export async function detailsOf(
  agent: AgentHandle,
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
  const commandCut = command !== undefined && command.length >= COMMAND_LENGTH;
  incomplete ||= commandCut && input.length <= command.length;

  const isRepeat = ([name, value]: [string, unknown]): boolean => {
    if (value === command || (plan && value === plan)) return true;
    if (type === 'question' && name === 'questions') return true;
    if (kind !== 'edit' || !diff) return false;
    const inDiff = typeof value === 'string' && linesOf(value).every((line) => diff.includes(line));
    return inDiff || JSON.stringify(value).length > SETTING_LENGTH;
  };
  const fields = fieldsOf(input).filter((field) => !isRepeat(field));
  // A field's own name, such as `destination`, says more than `path`.
  const given = new Set([toolName, command, ...fields.flatMap(([, value]) => value)]);
  const named: [string, unknown][] = [
    ['title', isForm ? undefined : title],
    ['MCP tool', mcp && `${mcp.tool}${mcp.server ? ` of the server ${mcp.server}` : ''}`],
    ...paths.map((path): [string, string] => ['path', path]),
    ['url', url],
  ];
  const facts: [string, unknown][] = [
    ...named.filter(([, value]) => !given.has(value)),
    [commandCut ? 'start of the command' : 'command', command],
    ...fields,
  ];
  const lines = [
    ...(isForm && title ? linesOf(action.inputPreview.truncated ? `${title}…` : title) : []),
    ...facts.filter(([, value]) => value !== undefined).flatMap(fieldLines),
    ...(diff ? diffLines(diff, paint) : []),
    ...(plan ? markdownLines(plan, paint).map((line) => `| ${line}`) : []),
    ...(warning ? [paint('yellow', `Warning: ${printable(warning)}`)] : []),
  ];
  return { lines, incomplete };
}

export function describeRules({ rules = [] }: Action): string {
  return `the rule${rules.length === 1 ? '' : 's'} ${printable(rules.join(', ').replace('Edit(./**)', '$&, for any file in its directory,').replace(/,$/, ''))}`;
}

const VALUE_FORMS = {
  text: 'TEXT',
  choice: 'CHOICE',
  choices: 'CHOICE',
  number: 'NUMBER',
  boolean: 'yes|no',
};

/** As `agent answer` takes it. */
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

function commandsFor(action: Action, session: string, once: boolean): string[] {
  let made = 0;
  const run = (verb: string, more = ''): string =>
    `holdfast agent ${verb} ${session} ${once && made++ > 0 ? 'ID' : shortId(action.actionId)}${more}`;
  const asks = Boolean(action.questions?.length);
  return [
    hasOption(action, 'allow') && (asks ? run('answer', ' NAME=VALUE...') : run('approve')),
    hasOption(action, 'always') && run('approve', ` --always    (adds ${describeRules(action)})`),
    run('deny', ' [--message TEXT]'),
  ].filter((line) => line !== false);
}

/**
 * The action with the commands that answer it. `session` is the name that those are given. With
 * `once`, only the first has the action's id, so that a script finds each id once.
 */
export function describeAction(
  who: string,
  action: Action,
  { lines }: RenderedDetails,
  session: string,
  { once = false } = {},
): string {
  const questions = (action.questions ?? []).flatMap(questionLines);
  return [
    block(`${who} ${headlineOf(action)}`, [...lines, ...questions]),
    block('To answer:', commandsFor(action, session, once)),
  ].join('\n');
}
