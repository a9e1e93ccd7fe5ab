// Turns an agent's elicitation (a form) into an action with questions for a person.
import type { ApprovalOutcome } from '../../../machines/approval.js';
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { Action } from '../../protocol/agent.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { newId } from '../../system/new-id.js';
import { headOf } from '../../system/truncate-text.js';
import { readForm, type Bounds } from '../acp/forms.js';
import { reply } from '../acp/frames.js';
import { canAsk, previewOf, openAction, type AgentRequest } from './actions.js';
import type { Adapter } from '../adapters/adapter.js';
import { reportUnexpected } from '../core/notices.js';
import type { Step } from '../core/step.js';
import { markAsking, mergeToolReport } from '../turn/tool-calls.js';
import { ensureActiveTurn } from '../turn/turns.js';

/** The id of the single question made from a permission request with several ways to allow. */
export const OPTION_QUESTION = 'option';

const MAX_QUESTIONS = 32;
const TEXT_LENGTH = 4096;
const LABEL_LENGTH = 512;

/** The most JSON for one form's questions, so that its event fits in a NATS message. */
const MAX_FORM_LENGTH = 64 << 10;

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
  const asked = form && (step.session.adapter?.decodeForm?.(form, params) ?? form.questions);
  const questions = boundedQuestions(asked ?? []);
  if (!form || questions.length !== asked?.length) return false;
  const { message, bounds } = form;
  const placed = ensureActiveTurn(step);
  if (!placed) reportUnexpected(step, 'asked a question after it was stopped', message);
  if (!placed || !canAsk(step)) {
    reply(step, id, { action: 'cancel' });
    return true;
  }
  // A question that belongs to no open tool call gets a synthetic one.
  const known = step.table('tools').get(form.toolCallId ?? '');
  const belongs = known !== undefined && known.state !== 'asking';
  const toolCallId = (belongs && form.toolCallId) || newId('question');
  const tool = belongs
    ? known
    : mergeToolReport(step, { toolCallId, name: 'question', title: message });
  if (!tool) return true;
  markAsking(step, toolCallId, belongs ? tool : { ...tool, own: true });
  const { itemId, toolName } = tool;
  const subject = { name: toolName, kind: 'other', forPerson: true };
  openAction(
    step,
    { id, subject, form: 'elicitation', bounds },
    {
      ...{ itemId, functionCallId: toolCallId, toolName, type: 'question', questions },
      title: headOf(message, TEXT_LENGTH),
      inputPreview: previewOf(message, TEXT_LENGTH),
    },
  );
  return true;
}

function problemWith(
  { type, choices = [], freeText }: Question,
  answer: Answers[string],
  { least = -Infinity, most = Infinity, whole }: Bounds = {},
): string | undefined {
  if (type === 'boolean') return typeof answer === 'boolean' ? undefined : 'must be yes or no';
  if (type === 'number' && (typeof answer !== 'number' || (whole && !Number.isInteger(answer))))
    return `must be a ${whole ? 'whole ' : ''}number`;
  if (type === 'choices' && !Array.isArray(answer)) return 'must be a list of choices';
  if ((type === 'text' || type === 'choice') && typeof answer !== 'string') return 'must be text';
  const values = choices.map(({ value }) => value);
  if (
    values.length > 0 &&
    !freeText &&
    [answer].flat().some((each) => !values.includes(String(each)))
  )
    return `must be among ${values.map(quote).join(', ')}`;
  const size =
    typeof answer === 'number' ? answer : [...(typeof answer === 'boolean' ? [] : answer)].length;
  const unit = { number: '', choices: ' choices', text: ' characters', choice: ' characters' }[
    type
  ];
  if (size < least) return `must be at least ${least}${unit}`;
  return size > most ? `must be at most ${most}${unit}` : undefined;
}

/** Throws `invalid_request` unless the answers are valid for the questions. */
export function checkAnswers(
  questions: Question[] | undefined,
  bounds: Record<string, Bounds> = {},
  answers: Answers = {},
): void {
  const invalid = (message: string): HoldfastError => new HoldfastError('invalid_request', message);
  const given = new Map(Object.entries(answers));
  const stray = [...given.keys()].find((id) => !questions?.some((each) => each.id === id));
  if (stray !== undefined) throw invalid(`The agent has asked no question ${quote(stray)}.`);
  for (const question of questions ?? []) {
    const answer = given.get(question.id);
    if (answer === undefined && question.required)
      throw invalid(`The question ${quote(question.text)} needs an answer.`);
    const problem = answer !== undefined && problemWith(question, answer, bounds[question.id]);
    if (problem) throw invalid(`The answer to ${quote(question.text)} ${problem}.`);
  }
}

/** Builds the JSON-RPC result for a permission request or an elicitation. */
export function replyTo(
  adapter: Adapter | undefined,
  { form, allow, deny }: AgentRequest,
  verdict: ApprovalOutcome['optionId'],
  { answers = {}, questions }: Pick<Action, 'answers' | 'questions'>,
): object {
  const allowed = verdict === 'allow' || verdict === 'always';
  if (form === 'elicitation') {
    if (!allowed) return { action: verdict === 'deny' ? 'decline' : 'cancel' };
    return {
      action: 'accept',
      content: adapter?.encodeForm?.(answers, questions ?? []) ?? answers,
    };
  }
  const yes = form === 'options' ? answers[OPTION_QUESTION] : allow;
  const optionId = allowed ? yes : verdict === 'deny' ? deny : undefined;
  if (optionId === undefined) return { outcome: { outcome: 'cancelled' } };
  const more = allowed && questions && !form && adapter?.encodeAnswers?.(answers, questions);
  return { outcome: { outcome: 'selected', optionId }, ...more };
}
