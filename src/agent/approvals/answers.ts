// Validates a person's answers to an agent's questions, and encodes the reply to the agent.
import type { ApprovalOutcome } from '../../../machines/approval.js';
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { Action } from '../../protocol/agent.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Bounds } from '../acp/forms.js';
import type { Adapter } from '../adapters/adapter.js';
import type { AgentRequest } from '../core/state.js';

/** The id of the single question made from a permission request with several ways to allow. */
export const OPTION_QUESTION = 'option';

function validationError(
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
  const answerById = new Map(Object.entries(answers));
  const unknownId = [...answerById.keys()].find((id) => !questions?.some((each) => each.id === id));
  if (unknownId !== undefined)
    throw invalid(`The agent has asked no question ${quote(unknownId)}.`);
  for (const question of questions ?? []) {
    const answer = answerById.get(question.id);
    if (answer === undefined && question.required)
      throw invalid(`The question ${quote(question.text)} needs an answer.`);
    const problem = answer !== undefined && validationError(question, answer, bounds[question.id]);
    if (problem) throw invalid(`The answer to ${quote(question.text)} ${problem}.`);
  }
}

/** Builds the JSON-RPC result for a permission request or an elicitation. */
export function replyTo(
  adapter: Adapter | undefined,
  { form, allow, deny }: AgentRequest,
  decision: ApprovalOutcome['optionId'],
  { answers = {}, questions }: Pick<Action, 'answers' | 'questions'>,
): object {
  const allowed = decision === 'allow' || decision === 'always';
  if (form === 'elicitation') {
    if (!allowed) return { action: decision === 'deny' ? 'decline' : 'cancel' };
    return {
      action: 'accept',
      content: adapter?.encodeForm?.(answers, questions ?? []) ?? answers,
    };
  }
  const allowOption = form === 'options' ? answers[OPTION_QUESTION] : allow;
  const optionId = allowed ? allowOption : decision === 'deny' ? deny : undefined;
  if (optionId === undefined) return { outcome: { outcome: 'cancelled' } };
  const encodedAnswers =
    allowed && questions && !form && adapter?.encodeAnswers?.(answers, questions);
  return { outcome: { outcome: 'selected', optionId }, ...encodedAnswers };
}
