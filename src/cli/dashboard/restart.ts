// Restarts a session by closing it and starting a new one with what the old one's facts tell.
import type { Client } from '../../client/client.js';
import type { Params } from '../../protocol/methods.js';
import type { AgentFacts, SessionFacts, TerminalFacts } from '../../protocol/session.js';
import { ownTitleOf } from '../io/session-text.js';
import { ownEnvironment, ownUmask } from '../options/start-options.js';

/** The facts cut a command at 1,024 characters, or one fewer to keep a character whole. */
const MAX_WHOLE_COMMAND = 1022;

/** Returns why the session can't be restarted, if it can't. */
export function restartRefusal(facts: SessionFacts): string | undefined {
  if (facts.parentId) return 'It is the task of an agent, which has to start it again.';
  if (facts.worktree)
    return 'It works in a worktree of its own, which a new session would not have.';
  if (facts.kind === 'terminal' && (facts.command?.length ?? 0) > MAX_WHOLE_COMMAND)
    return 'Its command is too long to have been kept whole.';
  return undefined;
}

/** The facts show a program and its arguments as words, in single quotes where they need them. */
export function argvOf(line: string): string[] {
  return (line.match(/(?:'[^']*'|\\'|[^ '])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|\\(')/g, '$1$2'),
  );
}

type Common = Pick<
  Params<'terminal.start'>,
  'name' | 'title' | 'labels' | 'node' | 'sandbox' | 'cwd' | 'workspaceId' | 'cwdRelative'
>;

function commonParams(facts: SessionFacts): Common {
  const { name, labels, node, sandbox, workspace, cwd } = facts;
  const title = ownTitleOf(facts) && facts.title;
  return { name, title, labels, node, sandbox, ...(workspace ?? { cwd }) };
}

function terminalParams(facts: TerminalFacts, local: boolean): Params<'terminal.start'> {
  const { command, shell, pty, rows, cols, cwd } = facts;
  return {
    ...commonParams(facts),
    ...(shell === undefined && command ? { argv: argvOf(command) } : { command, shell }),
    ...(pty ? { rows, cols } : { pty }),
    ...(local && { callerEnv: ownEnvironment(cwd, pty), umask: ownUmask() }),
  };
}

/** The rules come along, so that the new agent may do no more than the old one. */
async function agentParams(
  client: Client,
  facts: AgentFacts,
  local: boolean,
): Promise<Params<'agent.create'>> {
  const { sessionId, agentId, modelSelection, cwd } = facts;
  const { approvalMode, planMode, permissionRules } = await client.call('agent.approval', {
    sessionId,
  });
  return {
    ...commonParams(facts),
    ...{ agentId, modelId: modelSelection.modelId, effort: modelSelection.effort },
    ...{ planMode, permissionRules },
    // An agent can't be created in this mode.
    approvalMode: approvalMode === 'auto' ? 'default' : approvalMode,
    callerEnv: local ? ownEnvironment(cwd, false) : undefined,
  };
}

/** With `local`, the new session inherits this process's environment, as one from `start` does. */
export async function restart(
  client: Client,
  sessionId: string,
  local: boolean,
): Promise<SessionFacts> {
  const old = await client.session(sessionId);
  const { facts } = old;
  const refusal = restartRefusal(facts);
  if (refusal) throw new Error(refusal);
  const close = async (): Promise<void> => {
    if (facts.lifecycle !== 'closed' && (await old.close()).lifecycle !== 'closed')
      throw new Error('Some of its processes have not exited. Try again.');
  };
  if (facts.kind === 'terminal') {
    await close();
    return (await client.start(terminalParams(facts, local))).facts;
  }
  const params = await agentParams(client, facts, local);
  await close();
  return (await client.createAgent(params)).facts;
}
