// Renders an agent's exported conversation as Markdown.
import {
  describeAnswer,
  describeContent,
  describeQuestion,
  describeUsage,
} from '../../client/conversation-text.js';
import type { ExportItem } from '../../protocol/agent-methods.js';
import { describeStop } from '../../protocol/stop-reasons.js';

type Parts = (string | false | undefined)[];

/** Uses a fence longer than any run of backticks in the text. */
function fenced(text: string | undefined, language = ''): string | undefined {
  const longest = (text?.match(/`+/g) ?? []).reduce(
    (most, { length }) => Math.max(most, length),
    2,
  );
  const fence = '`'.repeat(longest + 1);
  return text && `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

function oneLine(text = ''): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#]/g, '\\$&');
}

function quoted(text: string): string {
  return text.replaceAll('\n', '\n> ');
}

export function titleOf(title: string): string {
  return `# ${oneLine(title)}`;
}

function contentParts({ contents = [] }: ExportItem): Parts {
  return contents.map((each) => {
    const idSuffix = each.type === 'link' ? '' : ` (\`${each.itemId}\`)`;
    return `Returned ${oneLine(describeContent(each))}${idSuffix}`;
  });
}

function toolParts(item: ExportItem, previous: ExportItem | undefined): Parts {
  const { toolName, title, status, deniedBy, exitCode, command, diff, input, text } = item;
  const outcome = [
    deniedBy ? `denied by ${deniedBy}` : status,
    ...(exitCode === undefined ? [] : [`exit code ${exitCode}`]),
  ];
  // A question or a plan directly before the tool call already shows its input.
  const inputShown =
    previous?.type === 'question' || (previous?.type === 'plan' && previous.status);
  return [
    `**${oneLine(toolName)}** (${outcome.join(', ')}) ${oneLine(title)}`.trim(),
    fenced(command, 'sh'),
    fenced(diff, 'diff'),
    !command && !diff && !inputShown && fenced(input, 'json'),
    // An edit with no output reports its diff as the output.
    !diff?.startsWith(text ?? '') && fenced(text),
    item.cut &&
      `_Its ${item.cut.join(' and ')} is truncated. \`holdfast agent output\` prints all of \`${item.itemId}\`._`,
    ...contentParts(item),
  ];
}

function planParts({ todos, text, status }: ExportItem): Parts {
  if (!todos) {
    const outcome = status === 'completed' ? 'approved' : status;
    return [`**Plan**${outcome ? ` (${outcome})` : ''}`, text && `> ${quoted(text.trimEnd())}`];
  }
  const lines = todos.map((each) => {
    const progress = each.status === 'in_progress' ? ' _(in progress)_' : '';
    return `- [${each.status === 'completed' ? 'x' : ' '}] ${oneLine(each.text)}${progress}`;
  });
  return ['**To-do list**', lines.join('\n') || '_It is empty._'];
}

function questionParts({ title, questions = [], answers, status }: ExportItem): Parts {
  const answered = status === 'completed';
  const lines = questions.map((each) => {
    const answer = answered ? ` **${oneLine(describeAnswer(each, answers)).trim() || '-'}**` : '';
    return `- ${oneLine(describeQuestion(each))}${answer}`;
  });
  const outcome = answered ? 'answered' : status === 'denied' ? 'declined' : status;
  return [`**Question** (${outcome}) ${oneLine(title)}`.trim(), lines.join('\n')];
}

function endingParts({ status, stopReason, text, usage }: ExportItem): Parts {
  const ending =
    status === 'completed'
      ? describeStop(stopReason)
      : `The turn ${status === 'failed' ? 'failed' : 'was cancelled'}.`;
  const used = describeUsage(usage);
  return [ending && `_${oneLine(ending)}_`, fenced(text), used && `_Used ${oneLine(used)}._`];
}

function partsOf(item: ExportItem, previous: ExportItem | undefined): Parts {
  const { text = '', attachments = [], level = 'info' } = item;
  switch (item.type) {
    case 'message':
      return [text, ...attachments.map(({ name = 'an image' }) => `Attached: ${oneLine(name)}`)];
    case 'thought':
      return [`> ${quoted(text)}`];
    case 'tool_call':
      return toolParts(item, previous);
    case 'content':
      return contentParts(item);
    case 'plan':
      return planParts(item);
    case 'question':
      return questionParts(item);
    case 'notice':
      return [
        `**${{ info: 'Notice', warning: 'Warning', error: 'Error' }[level]}:** ${oneLine(text)}`,
      ];
    case 'turn_start':
      return ['## Agent, unprompted'];
    case 'turn_end':
      return endingParts(item);
  }
}

/** Includes the line breaks that separate the item from the previous one. */
export function markdownOf(item: ExportItem, previous: ExportItem | undefined): string {
  const { type, role, text = '', itemId } = item;
  if (itemId !== undefined && itemId === previous?.itemId)
    return type === 'thought' ? quoted(text) : text;
  const parts = partsOf(item, previous).filter(Boolean);
  const heading =
    role === 'user'
      ? ['## User']
      : previous?.role === 'user' && parts.length > 0
        ? ['## Agent']
        : [];
  return [...heading, ...parts].map((part) => `\n\n${part}`).join('');
}
