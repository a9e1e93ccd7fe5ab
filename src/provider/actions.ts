// Approvals, plans and questions, all on the front end's one approval card: some text and a list of buttons.
import type { Answers, Question } from '../protocol/agent-conversation.js';
import type { Action, Preview } from '../protocol/agent.js';
import type { Calls, CommandOptions, RequestOptions } from './calls.js';
import { refusal } from './errors.js';
import { parseInput, readItemText, type Fields } from './items.js';

/** Of each of an action's input, diff and plan. */
const CARD_BYTES = 1 << 20;

/** Forms that are partly answered. The oldest is forgotten, and begins again. */
const MAX_DRAFTS = 64;

/** The front end knows a plan by this name. */
const PLAN_TOOL = 'exit_plan_mode';

const ANSWER_PREFIX = 'answer-';

export interface ActionsMember {
  listPending(
    id: string,
    options: RequestOptions & { includeChildren?: boolean },
  ): Promise<Action[]>;
  respond(
    action: Pick<
      Action,
      'sessionId' | 'actionId' | 'inputRevision' | 'policyRevision' | 'questions'
    >,
    optionId: string,
    options: CommandOptions,
  ): Promise<void>;
}

export function toolNameOf({ type, toolName }: Action): string {
  return type === 'plan' ? PLAN_TOOL : toolName;
}

/** All that a person should see before answering. The card shows only a tool's arguments. */
export async function cardInput(
  calls: Calls,
  action: Action,
  { clientId, signal }: RequestOptions,
): Promise<Fields> {
  const { sessionId, itemId, type, title, questions, warning } = action;
  if (type === 'question')
    return { title, questions: questions?.map(({ text }) => ({ question: text })) };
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
  // The card prints JSON, where only a list has a line for each line.
  const added = Object.entries({ warning, diff: diff && diff.split('\n'), plan });
  // An argument of the same name is never hidden, and never hides one of these.
  const extras = added.flatMap(([name, value]) =>
    value && value !== given[name] ? [[name in given ? `${name} (Holdfast)` : name, value]] : [],
  );
  return { ...given, ...Object.fromEntries(extras) };
}

function previewOf(text: string): Preview {
  return { text, truncated: false, byteLength: new TextEncoder().encode(text).length };
}

/** The answers that a button can give. */
function buttonsFor({
  type,
  choices = [],
  required,
}: Question): { label: string; answer?: Answers[string] }[] {
  const offered =
    type === 'boolean'
      ? [true, false].map((answer) => ({ label: answer ? 'Yes' : 'No', answer }))
      : choices.map(({ value, label, description }) => ({
          label: description ? `${label}: ${description}` : label,
          answer: type === 'choices' ? [value] : type === 'number' ? Number(value) : value,
        }));
  return required ? offered : [...offered, { label: 'Skip' }];
}

/** The card for one of a form's questions. Each has an id of its own, since an answered id is hidden. */
function questionCard(action: Action, step: number): Action {
  const { actionId, title, questions = [], options } = action;
  const question = questions[step];
  if (!question || !options.some(({ id }) => id === 'allow')) return action;
  const needsTyping = questions.some((each) => buttonsFor(each).length === 0);
  const lines = needsTyping
    ? [...questions.map(({ text }) => text), "This needs a typed answer: use Holdfast's console."]
    : [
        questions.length > 1
          ? `${question.text} (${step + 1} of ${questions.length})`
          : question.text,
      ];
  const buttons = needsTyping ? [] : buttonsFor(question);
  return {
    ...action,
    actionId: step > 0 ? `${actionId}.${step}` : actionId,
    // It matches no row of the transcript, so that the card shows the preview.
    functionCallId: actionId,
    inputPreview: previewOf(
      [...(title && title !== question.text ? [title] : []), ...lines].join('\n'),
    ),
    options: [
      ...buttons.map(({ label }, index) => ({ id: ANSWER_PREFIX + index, label })),
      ...options.filter(({ id }) => id === 'deny'),
    ],
  };
}

export function actionsMember(calls: Calls): ActionsMember {
  const { call } = calls;
  /** By action: the answers so far, in the order of its questions. */
  const drafts = new Map<string, (Answers[string] | undefined)[]>();

  async function cardOf(action: Action, options: RequestOptions): Promise<Action> {
    if (action.type === 'question')
      return questionCard(action, drafts.get(action.actionId)?.length ?? 0);
    const toolName = toolNameOf(action);
    const input = await cardInput(calls, action, options);
    return {
      ...action,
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
    async respond(action, chosen, options) {
      const { sessionId, inputRevision, policyRevision, questions = [] } = action;
      const [actionId = '', stepText = '0'] = action.actionId.split('.');
      const target = { sessionId, actionId, inputRevision, policyRevision };
      if (!chosen.startsWith(ANSWER_PREFIX)) {
        // Any other is refused by name.
        const optionId = chosen as 'allow' | 'deny' | 'always';
        await call('agent.respond', { ...target, optionId }, options);
        return;
      }
      const step = Number(stepText);
      const question = questions[step];
      const button = question && buttonsFor(question)[Number(chosen.slice(ANSWER_PREFIX.length))];
      const earlier = drafts.get(actionId)?.slice(0, step) ?? [];
      if (!button || earlier.length < step)
        throw refusal('invalid_request', 'That answer is not on offer. List the actions again.');
      const given = [...earlier, button.answer];
      if (given.length < questions.length) {
        drafts.set(actionId, given);
        for (const oldest of drafts.keys()) if (drafts.size > MAX_DRAFTS) drafts.delete(oldest);
        return;
      }
      const answers = Object.fromEntries(
        questions.flatMap(({ id }, at) => (given[at] === undefined ? [] : [[id, given[at]]])),
      );
      await call('agent.respond', { ...target, optionId: 'allow', answers }, options);
    },
  };
}
