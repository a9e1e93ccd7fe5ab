// An agent's exported items as Markdown.
import type { ExportItem } from '../../protocol/agent-methods.js';

/** With a fence that nothing in the text can close. */
function fenced(text: string | undefined, language = ''): string[] {
  const longest = (text?.match(/`+/g) ?? []).reduce(
    (most, { length }) => Math.max(most, length),
    2,
  );
  const fence = '`'.repeat(longest + 1);
  return text ? [`${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`] : [];
}

function oneLine(text = ''): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#]/g, '\\$&');
}

export function titleOf(title: string): string {
  return `# ${oneLine(title)}`;
}

/** With the line breaks that part it from the item `before` it. */
export function markdownOf(item: ExportItem, before: ExportItem | undefined): string {
  const { type, role, text = '', itemId, status } = item;
  const shown = type === 'thought' ? text.replaceAll('\n', '\n> ') : text;
  if (itemId !== undefined && itemId === before?.itemId) return shown;
  const parts = {
    message: [
      shown,
      ...(item.attachments ?? []).map(({ name = 'an image' }) => `Attached: ${oneLine(name)}`),
    ],
    thought: [`> ${shown}`],
    tool_call: [
      `**${oneLine(item.toolName)}** (${status}) ${oneLine(item.title)}`.trim(),
      ...fenced(item.input, 'json'),
      ...fenced(text),
    ],
    turn_end:
      status === 'completed'
        ? []
        : [`_The turn ${status === 'failed' ? 'failed' : 'was cancelled'}._`, ...fenced(text)],
  }[type];
  const heading =
    role === 'user' ? ['## User'] : before?.role === 'user' && parts.length > 0 ? ['## Agent'] : [];
  return [...heading, ...parts].map((part) => `\n\n${part}`).join('');
}
