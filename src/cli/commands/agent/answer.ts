// `holdfast agent approve`, `deny` and `answer`.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { describeAnswer, describeQuestion } from '../../../client/conversation-text.js';
import type { Answers, Question } from '../../../protocol/agent-conversation.js';
import type { Action } from '../../../protocol/agent.js';
import { quote } from '../../../protocol/errors.js';
import { UsageError, type CliCommand } from '../shared/command.js';
import type { Context } from '../shared/context.js';
import { printable } from '../../io/printable.js';
import { nameOf, shortId } from '../../resolve-session.js';
import { detailsOf, describeRules } from '../../conversation/action-details.js';
import { parseAnswer } from '../../conversation/answers.js';
import type { ActionResponse } from '../../conversation/dialogue.js';
import { block, paintFor } from '../../conversation/styles.js';

const ABOUT_IDS =
  'The action\'s id, or its start, makes sure that you answer the one that you saw, and is needed if there are several. "agent actions" shows them.';

interface Found {
  /** The session that asks, which may be a child of the one named. */
  agent: AgentHandle;
  actionId: string;
  /** Absent unless it is open. */
  action?: Action;
}

async function find(context: Context, target?: string, given?: string): Promise<Found> {
  const named = await context.agent(target, { human: process.stdin.isTTY });
  const { actions } = await named.call('agent.actions', { includeChildren: true });
  const [action, another] = actions.filter(({ actionId }) => actionId.startsWith(given ?? ''));
  if (another)
    throw new UsageError(
      `Several actions are open. Name one of those in "holdfast agent actions ${nameOf(named.facts)}".`,
    );
  const actionId = action?.actionId ?? given;
  if (!actionId) throw new Error(`${nameOf(named.facts)} is not asking for anything.`);
  const isChild = action && action.sessionId !== named.id;
  return { agent: isChild ? await context.agent(action.sessionId) : named, actionId, action };
}

function headingOf({ type, toolName }: Action, { optionId, answers }: ActionResponse): string {
  const denied = optionId === 'deny';
  if (type === 'plan') return `${denied ? 'Denied' : 'Approved'} the plan`;
  if (type === 'question') return denied ? 'Declined' : answers ? 'Answered' : 'Confirmed';
  return `${denied ? 'Denied' : 'Allowed'} ${printable(toolName)}`;
}

/** Sends the reply, and prints what it was to. */
async function reply(context: Context, found: Found, given: ActionResponse): Promise<void> {
  const { agent, actionId, action } = found;
  const { optionId, answers, message } = given;
  const always = optionId === 'always';
  // The rules that are added must be those that are printed.
  const policyRevision = always ? action?.policyRevision : undefined;
  await agent.respond(actionId, optionId, { answers, message, policyRevision });
  const result = { actionId, optionId, answers, rules: always ? action?.rules : undefined };
  if (!action || context.json) return context.print({ ...result, session: agent.facts });
  const { lines } = await detailsOf(agent, action, paintFor(process.stdout));
  const answered = (answers ? (action.questions ?? []) : []).map((each) =>
    printable(`${describeQuestion(each)} ${describeAnswer(each, answers)}`),
  );
  await context.write(`${block(headingOf(action, given), [...lines, ...answered])}\n`);
  if (always) await context.write(`Added ${describeRules(action)} to the session.\n`);
}

export const agentApprove: CliCommand<{ always?: boolean }> = {
  usage: 'agent approve <session> [action]',
  summary: 'allow what an agent, or a child of it, is asking to do, or approve its plan',
  details: ABOUT_IDS,
  examples: ['holdfast agent approve fix', 'holdfast agent approve fix act_3f2a --always'],
  configure(command) {
    command.option('--always', 'also add the rules that "agent actions" shows to the session');
  },
  async run(context, [target, given], { always }) {
    const found = await find(context, target, given);
    if (found.action?.questions?.length)
      throw new Error(
        `That is a question. "holdfast agent actions ${target}" shows it, and "holdfast agent answer ${target} ${shortId(found.actionId)} NAME=VALUE..." answers it.`,
      );
    await reply(context, found, { optionId: always ? 'always' : 'allow' });
  },
};

export const agentDeny: CliCommand<{ message?: string }> = {
  usage: 'agent deny <session> [action]',
  summary: 'deny what an agent, or a child of it, is asking to do, or decline its question',
  details: ABOUT_IDS,
  examples: ['holdfast agent deny fix', "holdfast agent deny fix act_3f2a -m 'Use git mv instead'"],
  configure(command) {
    command.option('-m, --message <text>', 'tell the agent this, and let its turn go on');
  },
  async run(context, [target, given], { message }) {
    const found = await find(context, target, given);
    await reply(context, found, { optionId: 'deny', message: message || undefined });
  },
};

function answersIn(words: string[], questions: Question[]): Answers {
  const texts = new Map<Question, string[]>();
  for (const word of words) {
    const named = questions.find(({ id }) => word.startsWith(`${id}=`));
    const question = named ?? (questions.length === 1 ? questions[0] : undefined);
    if (!question)
      throw new UsageError(
        `${quote(word)} names no question. Give NAME=VALUE, where NAME is one of ${questions.map(({ id }) => id).join(', ')}.`,
      );
    const text = named ? word.slice(named.id.length + 1) : word;
    texts.set(question, [...(texts.get(question) ?? []), text]);
  }
  return Object.fromEntries(
    [...texts].map(([question, given]) => {
      const reading = parseAnswer(question, given);
      if ('answer' in reading) return [question.id, reading.answer];
      throw new UsageError(`${question.id}: ${reading.problem}`);
    }),
  );
}

export const agentAnswer: CliCommand = {
  usage: 'agent answer <session> [action] [answers...]',
  summary: "answer an agent's question",
  details:
    'Each answer is NAME=VALUE, or just the value if there is one question. A choice goes by its value or its label; repeat the answer to pick several. ' +
    ABOUT_IDS,
  examples: [
    'holdfast agent answer fix Postgres',
    'holdfast agent answer fix act_3f2a port=8080 tls=yes checks=lint checks=tests',
  ],
  async run(context, [target, ...words]) {
    const given = /^act_[0-9a-f]+$/.test(words[0] ?? '') ? words.shift() : undefined;
    const found = await find(context, target, given);
    const { action } = found;
    if (!action) throw new Error(`${nameOf(found.agent.facts)} has no open question ${given}.`);
    if (!action.questions?.length)
      throw new Error(
        `That takes only a yes or a no. Use "holdfast agent approve ${target}" or "holdfast agent deny ${target}".`,
      );
    await reply(context, found, { optionId: 'allow', answers: answersIn(words, action.questions) });
  },
};
