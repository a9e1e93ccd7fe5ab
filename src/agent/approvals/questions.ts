// Turns an agent's elicitation (a form) into an action with questions for a person.
import type { Question } from '../../protocol/agent-conversation.js';
import { newId } from '../../system/new-id.js';
import { headOf } from '../../system/truncate-text.js';
import { readForm } from '../acp/forms.js';
import { reply } from '../acp/frames.js';
import { reportUnexpected } from '../core/notices.js';
import type { Step } from '../core/step.js';
import { markAsking } from '../turn/tool-calls.js';
import { mergeToolReport } from '../turn/tool-updates.js';
import { ensureActiveTurn } from '../turn/turns.js';
import { previewOf } from './actions.js';
import { canAsk, openAction } from './asking.js';

const MAX_QUESTIONS = 32;
const TEXT_LENGTH = 4096;
const LABEL_LENGTH = 512;

/** The most JSON for one form's questions, so that its event fits in a NATS message. */
const MAX_FORM_LENGTH = 64 << 10;

/** Truncates long texts, and drops the questions that exceed the limits. */
export function boundedQuestions(questions: Question[]): Question[] {
  let length = 0;
  return questions
    .slice(0, MAX_QUESTIONS)
    .map(({ text, header, choices, ...rest }) => ({
      ...rest,
      text: headOf(text, TEXT_LENGTH),
      header: header && headOf(header, LABEL_LENGTH),
      choices: choices?.map(({ value, label, description }) => ({
        value,
        label: headOf(label, LABEL_LENGTH),
        description: description && headOf(description, LABEL_LENGTH),
      })),
    }))
    .filter((each) => (length += JSON.stringify(each).length) <= MAX_FORM_LENGTH);
}

/** Returns false if the elicitation is not a form, or is too large to show in full. */
export function handleElicitation(step: Step, id: string | number, params: unknown): boolean {
  const form = readForm(params);
  const allQuestions = form && (step.agent.adapter?.decodeForm?.(form, params) ?? form.questions);
  const questions = boundedQuestions(allQuestions ?? []);
  if (!form || questions.length !== allQuestions?.length) return false;
  const { message, bounds } = form;
  const hasTurn = ensureActiveTurn(step);
  if (!hasTurn) reportUnexpected(step, 'asked a question after it was stopped', message);
  if (!hasTurn || !canAsk(step)) {
    reply(step, id, { action: 'cancel' });
    return true;
  }
  // A question that belongs to no open tool call gets a synthetic one.
  const known = step.table('tools').get(form.toolCallId ?? '');
  const belongsToTool = known !== undefined && known.state !== 'asking';
  const toolCallId = (belongsToTool && form.toolCallId) || newId('question');
  const tool = belongsToTool
    ? known
    : mergeToolReport(step, { toolCallId, name: 'question', title: message });
  if (!tool) return true;
  markAsking(step, toolCallId, belongsToTool ? tool : { ...tool, own: true });
  const { itemId, toolName } = tool;
  const subject = { name: toolName, kind: 'other', forPerson: true };
  openAction(
    step,
    { id, subject, form: 'elicitation', bounds },
    {
      itemId,
      functionCallId: toolCallId,
      toolName,
      type: 'question',
      questions,
      title: headOf(message, TEXT_LENGTH),
      inputPreview: previewOf(message, TEXT_LENGTH),
    },
  );
  return true;
}
