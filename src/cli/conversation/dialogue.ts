// The dialogue in which a user answers one action. Does no I/O: it yields prompts and receives
// lines.
import type { RespondOptions } from '../../client/agent-handle.js';
import { describeQuestion } from '../../client/conversation-text.js';
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { Action } from '../../protocol/agent.js';
import { printable } from '../io/printable.js';
import { describeRules, hasOption } from './action-details.js';
import { choiceNamed, parseAnswer, YES } from './answers.js';
import { linesOf } from './styles.js';

export type ActionResponse = { optionId: 'allow' | 'deny' | 'always' } & Pick<
  RespondOptions,
  'answers' | 'message'
>;

export interface Prompt {
  /** Whole lines, which are shown once. */
  above: string[];
  /** The start of the line on which the user types. */
  text: string;
}

export type Dialogue<Result = ActionResponse> = Generator<Prompt, Result, string>;

const NO = /^no?(?:[\s,:]+(.*))?$/i;
const DECLINE = /^\/decline(?:\s+(.*))?$/i;

const WORDS = {
  approval: { prompt: 'Allow it?', yes: 'allow it once', no: 'deny it' },
  plan: { prompt: 'Approve the plan?', yes: 'approve it, and end plan mode', no: 'keep planning' },
  question: { prompt: 'Confirm?', yes: 'confirm', no: 'decline' },
};

function denial([, message]: RegExpExecArray): ActionResponse {
  return { optionId: 'deny', message: message || undefined };
}

function* decide(action: Action, incomplete: boolean): Dialogue {
  const { prompt, yes, no } = WORDS[action.type ?? 'approval'];
  const mayAllow = hasOption(action, 'allow') && !incomplete;
  const mayAlways = mayAllow && hasOption(action, 'always');
  const keys = [
    mayAllow && `y  ${yes}`,
    mayAlways && `a  always allow it, by adding ${describeRules(action)} to this session`,
    `n  ${no}; "n MESSAGE" also tells the agent what to do instead`,
  ].filter((key) => key !== false);
  const opening = mayAllow
    ? prompt
    : `${incomplete ? 'Not all of it can be shown, so here it' : 'It'} can only be denied.`;
  const text = `${opening} [${keys.map((key) => key[0]).join('/')}] `;
  for (let above = keys; ; above = []) {
    const line = yield { above, text };
    const denied = NO.exec(line);
    if (denied) return denial(denied);
    if (mayAllow && YES.test(line)) return { optionId: 'allow' };
    if (mayAlways && /^a(?:lways)?$/i.test(line)) return { optionId: 'always' };
  }
}

/** Choices that are themselves numbers are not numbered, or "2" would be ambiguous. */
function isNumbered({ choices = [] }: Question): boolean {
  return choices.length > 0 && !choices.some(({ label }) => /^\d+$/.test(label));
}

function promptFor(question: Question): Prompt {
  const { type, choices = [], freeText, required } = question;
  const numbered = isNumbered(question);
  const picks = numbered ? 'Numbers' : choices.length > 0 ? 'Choices' : 'Answers';
  const wanted = {
    text: 'Answer',
    number: 'Number',
    boolean: 'Yes or no',
    choice: numbered ? 'Number of your choice' : 'Your choice',
    choices: `${picks} with commas between them`,
  }[type];
  const own = freeText && choices.length > 0 ? ', or your own words' : '';
  const listed = choices.map(({ label, description }, index) =>
    printable(
      `  ${numbered ? `${index + 1}.` : '-'} ${label}${description ? ` (${description})` : ''}`,
    ),
  );
  return {
    above: [...linesOf(describeQuestion(question)), ...listed],
    text: `${wanted}${own}${required ? '' : ' (Enter skips)'}: `,
  };
}

/** Splits a line into answers, and converts choices picked by number or label to their values. */
function textsOn(question: Question, line: string): string[] {
  const { type, choices = [] } = question;
  const numbered = isNumbered(question);
  const several = type === 'choices' && choiceNamed(question, line) === undefined;
  const texts = several ? line.split(numbered && /^[\d\s,]+$/.test(line) ? /[\s,]+/ : ',') : [line];
  return texts
    .map((text) => text.trim())
    .filter(Boolean)
    .map((text) => {
      const picked =
        numbered && /^\d+$/.test(text)
          ? choices[Number(text) - 1]
          : choices.find(({ label }) => label === text);
      return picked?.value ?? text;
    });
}

function* fillIn(questions: Question[]): Dialogue {
  const answers: [string, Answers[string]][] = [];
  let opening = ['To decline, type /decline or /decline MESSAGE.'];
  for (const question of questions) {
    const { above: questionLines, text } = promptFor(question);
    for (let above = [...opening, ...questionLines]; ;) {
      const line = yield { above, text };
      const declined = DECLINE.exec(line);
      if (declined) return denial(declined);
      const texts = textsOn(question, line);
      if (texts.length === 0 && !question.required) break;
      const parsed =
        texts.length > 0
          ? parseAnswer(question, texts)
          : { problem: 'This question needs an answer.' };
      if ('answer' in parsed) {
        answers.push([question.id, parsed.answer]);
        break;
      }
      above = [printable(parsed.problem)];
    }
    opening = [];
  }
  return { optionId: 'allow', answers: Object.fromEntries(answers) };
}

/** An `incomplete` action can only be denied, since the user has not seen all of it. */
export function dialogueFor(action: Action, incomplete: boolean): Dialogue {
  const { questions = [] } = action;
  return questions.length > 0 && hasOption(action, 'allow') && !incomplete
    ? fillIn(questions)
    : decide(action, incomplete);
}
