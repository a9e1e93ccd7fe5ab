// Gives an agent's new terminal the directory and the variables of one of its shells. Only commands that were
// judged already can have set those, so they need no approval, as variables that the agent names do.
import { existsSync } from 'node:fs';
import type { Call } from '../../protocol/methods.js';
import { inheritedFrom, inheritableEnv, type Inheritance } from '../../protocol/own-tools.js';
import type { Session } from '../../session/session.js';
import { isWithin, realPath } from '../../system/paths.js';
import type { AgentSession } from '../agent-session.js';

export async function withInheritance(
  { host, description }: AgentSession,
  call: Call<'terminal.start'>,
  shell: Session,
): Promise<Call<'terminal.start'>> {
  const { params } = call;
  const asking = { method: 'terminal.environment', params: { sessionId: shell.id } } as const;
  // That is the method's result.
  const present = (await host.family.call(shell, asking)) as Inheritance;
  // An agent's sandbox is also that of all its tasks, wherever they start.
  const { cwd, env } = description.sandbox
    ? present
    : inheritedFrom(shell.facts(), present, params);
  const root = description.binding?.root ?? realPath(description.cwd);
  // A shell can start elsewhere and say so. A command is refused rather than run in another directory.
  const isUsable =
    cwd !== undefined &&
    (params.command !== undefined || (isWithin(realPath(cwd), root) && existsSync(cwd)));
  return {
    ...call,
    params: {
      ...params,
      cwd: params.cwd ?? (isUsable ? cwd : undefined),
      onlyEnv: env !== undefined,
      env: { ...inheritableEnv(env), ...params.env },
    },
  };
}
