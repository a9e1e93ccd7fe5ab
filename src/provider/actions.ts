// Pending approvals, plans and questions, as the front end's cards.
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

/** Of each of an action's input, diff and plan. */
const CARD_BYTES = 1 << 20;

/** Forms that are partly answered. The oldest is forgotten, and begins again. */
const MAX_DRAFTS = 64;

/** The front end knows a plan by this name. */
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

/** All that a person should see before answering. The card shows only a tool's arguments. */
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
  const whole = async (part: 'input' | 'diff' | 'plan', head?: Preview): Promise<string> => {
    if (!head?.truncated) return head?.text ?? '';
    const options = { clientId, signal, length: CARD_BYTES };
    const text = await readItemText(calls, { sessionId, itemId, part }, options);
    const isCut = text === undefined || head.byteLength > CARD_BYTES;
    return `${text ?? head.text}${isCut ? `\n[Cut: it has ${head.byteLength} bytes in all]` : ''}`;
  };
  const [input, diff, plan] = await Promise.all([
    whole('input', action.inputPreview),
    whole('diff', action.diff),
    whole('plan', action.plan),
  ]);
  const given = parseInput(input) ?? (input ? { input } : { title });
  // The card of a plan shows nothing but the plan.
  if (type === 'plan' && plan) return { ...given, plan: warning ? `${warning}\n\n${plan}` : plan };
  // The card prints JSON, where only a list has a line for each line.
  const added = Object.entries({ warning, diff: diff && diff.split('\n'), plan });
  // An argument of the same name is never hidden, and never hides one of these.
  const extras = added.flatMap(([name, value]) =>
    value && value !== given[name] ? [[name in given ? `${name} (Holdfast)` : name, value]] : [],
  );
  return { ...given, ...Object.fromEntries(extras) };
}

export function actionsMember(calls: ProviderCalls): ActionsMember {
  const { call } = calls;
  /** By action: the answers so far, in the order of its questions. */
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
      const send = async (optionId: string, given?: FormAnswer[]): Promise<void> => {
        const answers = given && answersOf(questions, given);
        const params = { sessionId, actionId, inputRevision, policyRevision, answers };
        // Holdfast refuses any other option by name.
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
          'That answer is not on offer. List the actions again.',
        );
      const given = [...earlier, { questionId: question.id, optionIds: [response] }];
      // Checked now, since a later card can't correct it.
      answersOf(questions, given);
      if (given.length === questions.length) return send('allow', given);
      drafts.set(actionId, given);
      for (const oldest of drafts.keys()) if (drafts.size > MAX_DRAFTS) drafts.delete(oldest);
    },
  };
}
