// Summarizes an agent's pending approvals, plans and questions for the model that started it.
import * as z from 'zod';
import { describeQuestion } from '../../client/conversation-text.js';
import type { Action, Preview } from '../../protocol/agent.js';
import { headOf } from '../../system/truncate-text.js';
import { dataText, type ReportLine } from './report.js';

const LINE_LENGTH = 500;
const DIFF_LENGTH = 2000;
const PLAN_LENGTH = 8000;
const QUESTIONS_SHOWN = 8;

export const pendingAction = z.object({
  actionId: z.string(),
  type: z.enum(['approval', 'question', 'plan']),
  toolName: z.string(),
  input: z.string(),
  command: z.string().optional(),
  diff: z.string().optional(),
  plan: z.string().optional(),
  questions: z.array(z.string()).optional(),
  warning: z.string().optional(),
});
type PendingAction = z.infer<typeof pendingAction>;

/** Truncated text ends with an ellipsis. */
export function truncate(text: string, length = LINE_LENGTH): string {
  return text.length > length ? `${headOf(text, length)}…` : text;
}

function truncatePreview({ text, truncated }: Preview, length: number): string {
  return truncate(truncated ? `${text}…` : text, length);
}

function questionsOf({ type, title, toolName, questions = [] }: Action): string[] | undefined {
  if (type !== 'question') return undefined;
  const lines = questions.map((each) => {
    const labels = each.choices?.map(({ label }) => label).join(' | ');
    return describeQuestion(each) + (labels ? ` (${labels})` : '');
  });
  const hasOwnTitle = title && title !== toolName && !lines.some((line) => line.includes(title));
  return [
    ...(hasOwnTitle ? [title] : []),
    ...lines.slice(0, QUESTIONS_SHOWN),
    ...(lines.length > QUESTIONS_SHOWN ? [`and ${lines.length - QUESTIONS_SHOWN} more`] : []),
  ].map((line) => truncate(line));
}

export function summarizeAction(action: Action): PendingAction {
  const {
    actionId,
    type = 'approval',
    toolName,
    inputPreview,
    command,
    diff,
    plan,
    warning,
  } = action;
  return {
    ...{ actionId, type, toolName, warning },
    input: truncatePreview(inputPreview, LINE_LENGTH),
    command: command && truncate(command),
    diff: diff && truncatePreview(diff, DIFF_LENGTH),
    plan: plan && truncatePreview(plan, PLAN_LENGTH),
    questions: questionsOf(action),
  };
}

function linesOf(action: PendingAction): ReportLine[] {
  const { type, toolName, input, command, diff, plan, questions = [], warning } = action;
  const headings = {
    approval: [`it asks to use ${toolName}${diff && !command ? '' : `: ${command ?? input}`}`],
    plan: ['it proposes a plan', dataText(plan ?? input)],
    question: [
      'it has a question',
      ...questions.map((line) => dataText(`- ${line}`)),
      dataText(command),
    ],
  };
  return [...headings[type], dataText(diff), warning && `warning: ${warning}`];
}

export function pendingActionLines(actions: PendingAction[], sessionId: string): ReportLine[] {
  const [first] = actions;
  if (!first) return [];
  const subcommand =
    first.type === 'question' ? `attach ${sessionId}` : `approve ${sessionId} ${first.actionId}`;
  return [
    ...actions.flatMap(linesOf),
    `a person must answer, as with "holdfast agent ${subcommand}"`,
  ];
}
