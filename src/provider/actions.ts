// The provider's `actions` member: shows pending approvals, plans and questions as the front end's
// cards, and sends the responses.
import type { Action, Preview } from '../protocol/agent.js';
import type { ProviderCalls, CommandOptions, RequestOptions } from './calls.js';
import { providerError } from './errors.js';
import { parseInput, previewOf, readItemText, type Fields } from './items.js';
import {
  answersOf,
  answerText,
  isChoice,
  questionCard,
  type FormAnswer,
  type QuestionCard,
} from './questions.js';

/** The most that a card shows of each of an action's input, diff and plan. */
const CARD_BYTES = 1 << 20;

/**
 * The most partly answered forms kept. Past this, the oldest form starts again from its first
 * question.
 */
const MAX_DRAFTS = 64;

/** The tool name by which the front end recognizes a plan. */
const PLAN_TOOL = 'exit_plan_mode';

/** The front end orders cards by `createdAt`. */
type Card = (Action | QuestionCard) & { createdAt: number };

export interface ActionsMember {
  listPending(id: string, options: RequestOptions & { includeChildren?: boolean }): Promise<Card[]>;
  respond(
    action: Pick<Action, 'sessionId' | 'actionId' | 'inputRevision' | 'policyRevision'> &
      Partial<Pick<Card, 'questions'>>,
    /** An option's id, or all the answers to a form. */
    response: string | { kind: 'question'; answers: FormAnswer[] },
    options: CommandOptions,
  ): Promise<void>;
}

export function toolNameOf({ type, toolName }: Action): string {
  return type === 'plan' ? PLAN_TOOL : toolName;
}

/**
 * Returns everything that a person should see before responding, as tool arguments, since a card
 * shows nothing else.
 */
export async function cardInput(
  calls: ProviderCalls,
  action: Action,
  { clientId, signal }: RequestOptions,
): Promise<Fields> {
  const { sessionId, itemId, type, title, questions = [], answers, warning } = action;
  if (type === 'question') {
    const asked = questions.map((each) => ({
      question: each.text,
      answer: answerText(each, answers),
    }));
    return { title, questions: asked };
  }
  const fullText = async (part: 'input' | 'diff' | 'plan', head?: Preview): Promise<string> => {
    if (!head?.truncated) return head?.text ?? '';
    const options = { clientId, signal, length: CARD_BYTES };
    const text = await readItemText(calls, { sessionId, itemId, part }, options);
    const isCut = text === undefined || head.byteLength > CARD_BYTES;
    return `${text ?? head.text}${isCut ? `\n[Cut: it has ${head.byteLength} bytes in all]` : ''}`;
  };
  const [input, diff, plan] = await Promise.all([
    fullText('input', action.inputPreview),
    fullText('diff', action.diff),
    fullText('plan', action.plan),
  ]);
  const provided = parseInput(input) ?? (input ? { input } : { title });
  // A plan's card shows only the `plan` argument, so the warning goes into it.
  if (type === 'plan' && plan)
    return { ...provided, plan: warning ? `${warning}\n\n${plan}` : plan };
  // The card prints JSON, so the diff is split into an array to keep one line per row.
  const added = Object.entries({ warning, diff: diff && diff.split('\n'), plan });
  // If the tool has an argument of the same name, both are shown, so neither can hide the other.
  const extras = added.flatMap(([name, value]) =>
    value && value !== provided[name]
      ? [[name in provided ? `${name} (Holdfast)` : name, value]]
      : [],
  );
  return { ...provided, ...Object.fromEntries(extras) };
}

export function actionsMember(calls: ProviderCalls): ActionsMember {
  const { call } = calls;
  /** The answers so far for each action, in the order of its questions. */
  const drafts = new Map<string, FormAnswer[]>();

  async function cardOf(action: Action, options: RequestOptions): Promise<Card> {
    const createdAt = action.requestedAt;
    if (action.type === 'question')
      return { ...questionCard(action, drafts.get(action.actionId)?.length ?? 0), createdAt };
    const toolName = toolNameOf(action);
    const input = await cardInput(calls, action, options);
    return {
      ...action,
      createdAt,
      toolName,
      inputPreview: previewOf(JSON.stringify({ toolName, input })),
      options: action.options.map(({ id, label }) => ({
        id,
        label: id === 'always' ? `${label} ${action.rules?.join(', ')}` : label,
      })),
    };
  }

  return {
    async listPending(sessionId, options) {
      const { includeChildren } = options;
      const { actions } = await call('agent.actions', { sessionId, includeChildren }, options);
      return Promise.all(actions.map((action) => cardOf(action, options)));
    },
    async respond(action, response, options) {
      const { sessionId, inputRevision, policyRevision, questions = [] } = action;
      const [actionId = '', stepText = '0'] = action.actionId.split('.');
      const send = async (optionId: string, provided?: FormAnswer[]): Promise<void> => {
        const answers = provided && answersOf(questions, provided);
        const params = { sessionId, actionId, inputRevision, policyRevision, answers };
        // The supervisor validates the option, and rejects an unknown one.
        await call('agent.respond', { ...params, optionId: optionId as 'allow' }, options);
      };
      if (typeof response !== 'string') return send('allow', response.answers);
      if (!isChoice(response)) return send(response);
      const step = Number(stepText);
      const question = questions[step];
      const earlier = drafts.get(actionId)?.slice(0, step) ?? [];
      if (!question || earlier.length < step)
        throw providerError(
          'invalid_request',
          'That answer is not one of the options. List the actions again.',
        );
      const provided = [...earlier, { questionId: question.id, optionIds: [response] }];
      // Validated now, since a later card cannot correct this answer.
      answersOf(questions, provided);
      if (provided.length === questions.length) return send('allow', provided);
      drafts.set(actionId, provided);
      for (const oldest of drafts.keys()) if (drafts.size > MAX_DRAFTS) drafts.delete(oldest);
    },
  };
}
