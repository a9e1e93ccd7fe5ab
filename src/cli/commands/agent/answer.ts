// `holdfast agent approve`, `deny` and `answer`: respond to an agent's open action.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { describeAnswer, describeQuestion } from '../../../client/conversation-text.js';
import type { Answers, Question } from '../../../protocol/agent-conversation.js';
import type { Action } from '../../../protocol/agent.js';
import { quote } from '../../../protocol/errors.js';
import { describeRules, detailsOf } from '../../conversation/action-details.js';
import { parseAnswer } from '../../conversation/answers.js';
import type { ActionResponse } from '../../conversation/dialogue.js';
import { block, paintFor } from '../../conversation/styles.js';
import { printable } from '../../io/printable.js';
import { UsageError } from '../../io/usage-error.js';
import { nameOf, shortId } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

const ACTION_ID_HELP =
  'Pass the action\'s id, or a prefix of it, to be sure that you answer the one you saw. The id is required if several are open; "holdfast agent actions" lists them. This also works for actions of child agents.';

interface FoundAction {
  /** The session that owns the action, which may be a child of the one that the user named. */
  agent: AgentHandle;
  actionId: string;
  /** Absent unless the action is still open. */
  action?: Action;
}

async function findAction(context: Context, target?: string, given?: string): Promise<FoundAction> {
  const named = await context.agent(target, { human: process.stdin.isTTY });
  const { actions } = await named.call('agent.actions', { includeChildren: true });
  const [action, another] = actions.filter(({ actionId }) => actionId.startsWith(given ?? ''));
  if (another)
    throw new UsageError(
      `Several actions are open. Pass the id of one; see "holdfast agent actions ${nameOf(named.facts)}".`,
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

/** Sends the response, and prints the action that it answered. */
async function respond(context: Context, found: FoundAction, given: ActionResponse): Promise<void> {
  const { agent, actionId, action } = found;
  const { optionId, answers, message } = given;
  const always = optionId === 'always';
  // The revision ensures that the rules added are the ones that are printed.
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
  summary: "allow an agent's request, or approve its plan",
  details: ACTION_ID_HELP,
  examples: ['holdfast agent approve fix', 'holdfast agent approve fix act_3f2a --always'],
  configure(command) {
    command.option(
      '--always',
      'also allow it from now on, by adding the rules that "agent actions" shows',
    );
  },
  async run(context, [target, given], { always }) {
    const found = await findAction(context, target, given);
    if (found.action?.questions?.length)
      throw new Error(
        `That is a question, not an approval. See it with "holdfast agent actions ${target}", and answer it with "holdfast agent answer ${target} ${shortId(found.actionId)} NAME=VALUE...".`,
      );
    await respond(context, found, { optionId: always ? 'always' : 'allow' });
  },
};

export const agentDeny: CliCommand<{ message?: string }> = {
  usage: 'agent deny <session> [action]',
  summary: "deny an agent's request, or decline its question",
  details: ACTION_ID_HELP,
  examples: ['holdfast agent deny fix', "holdfast agent deny fix act_3f2a -m 'Use git mv instead'"],
  configure(command) {
    command.option(
      '-m, --message <text>',
      'tell the agent what to do instead, and let the turn continue',
    );
  },
  async run(context, [target, given], { message }) {
    const found = await findAction(context, target, given);
    await respond(context, found, { optionId: 'deny', message: message || undefined });
  },
};

function parseAnswers(words: string[], questions: Question[]): Answers {
  const texts = new Map<Question, string[]>();
  for (const word of words) {
    const named = questions.find(({ id }) => word.startsWith(`${id}=`));
    const question = named ?? (questions.length === 1 ? questions[0] : undefined);
    if (!question)
      throw new UsageError(
        `${quote(word)} does not name a question. Use NAME=VALUE, where NAME is one of ${questions.map(({ id }) => id).join(', ')}.`,
      );
    const text = named ? word.slice(named.id.length + 1) : word;
    texts.set(question, [...(texts.get(question) ?? []), text]);
  }
  return Object.fromEntries(
    [...texts].map(([question, given]) => {
      const parsed = parseAnswer(question, given);
      if ('answer' in parsed) return [question.id, parsed.answer];
      throw new UsageError(`${question.id}: ${parsed.problem}`);
    }),
  );
}

export const agentAnswer: CliCommand = {
  usage: 'agent answer <session> [action] [answers...]',
  summary: "answer an agent's question",
  details:
    'Write each answer as NAME=VALUE, or only the value if there is one question. Give a choice by its value or label, and repeat the answer to pick several.\n\n' +
    ACTION_ID_HELP,
  examples: [
    'holdfast agent answer fix Postgres',
    'holdfast agent answer fix act_3f2a port=8080 tls=yes checks=lint checks=tests',
  ],
  async run(context, [target, ...words]) {
    const given = /^act_[0-9a-f]+$/.test(words[0] ?? '') ? words.shift() : undefined;
    const found = await findAction(context, target, given);
    const { action } = found;
    if (!action) throw new Error(`${nameOf(found.agent.facts)} has no open question ${given}.`);
    if (!action.questions?.length)
      throw new Error(
        `That is an approval, not a question. Use "holdfast agent approve ${target}" or "holdfast agent deny ${target}".`,
      );
    await respond(context, found, {
      optionId: 'allow',
      answers: parseAnswers(words, action.questions),
    });
  },
};
