// Formats parts of an agent's conversation as plain text, for the CLI and the MCP tools. The text
// comes from the agent, so callers must escape it.
import type { Answers, Content, Question, Todo, Usage } from '../protocol/agent-conversation.js';

const TODO_MARKS = { pending: '[ ]', in_progress: '[>]', completed: '[x]' };

function withThousandsSeparators(count: number): string {
  return String(count).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

/** Example: "1,500 tokens (1,200 in, 300 out), 0.02 USD". Empty if the agent reported nothing. */
export function describeUsage(usage: Usage = {}): string {
  const { inputTokens, outputTokens, cachedReadTokens, thoughtTokens, totalTokens, cost } = usage;
  const parts = Object.entries({
    in: inputTokens,
    out: outputTokens,
    cached: cachedReadTokens,
    thinking: thoughtTokens,
  }).flatMap(([label, count]) => (count ? `${withThousandsSeparators(count)} ${label}` : []));
  const detail = parts.length > 0 ? ` (${parts.join(', ')})` : '';
  return [
    totalTokens && `${withThousandsSeparators(totalTokens)} tokens${detail}`,
    cost && `${Number(cost.amount.toFixed(6))} ${cost.currency}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Example: "image: chart.png, image/png, 2,048 bytes". */
export function describeContent({ type, name, uri, mimeType, byteLength }: Content): string {
  const size =
    byteLength === undefined ? undefined : `${withThousandsSeparators(byteLength)} bytes`;
  return `${type}: ${[...new Set([name, uri, mimeType, size])].filter(Boolean).join(', ')}`;
}

export function describeTodo({ text, status }: Todo): string {
  return `${TODO_MARKS[status]} ${text}`;
}

export function describeQuestion({ header, text }: Question): string {
  return header && header !== text ? `${header}: ${text}` : text;
}

/** Shows a choice by its label, not its value. */
export function describeAnswer({ id, choices }: Question, answers: Answers = {}): string {
  const answer = Object.hasOwn(answers, id) ? answers[id] : undefined;
  if (answer === undefined) return 'no answer';
  if (typeof answer === 'boolean') return answer ? 'yes' : 'no';
  return [answer]
    .flat()
    .map((each) => choices?.find(({ value }) => value === each)?.label ?? each)
    .join(', ');
}
