// Passes the directory and environment of one of an agent's shells to its new
// terminal. Only commands that the policy allowed can have set those, so unlike
// explicit `env` they need no approval.
import { existsSync } from 'node:fs';
import type { Call } from '../../protocol/methods.js';
import { inheritableEnv, inheritedFrom, type Inheritance } from '../../protocol/own-tools.js';
import type { Session } from '../../session/session.js';
import { isWithin, realPath } from '../../system/paths.js';
import type { TaskOwner } from './tasks.js';

export async function withInheritance(
  { host, store: { description } }: TaskOwner,
  call: Call<'terminal.start'>,
  shell: Session,
): Promise<Call<'terminal.start'>> {
  const { params } = call;
  const query = { method: 'terminal.environment', params: { sessionId: shell.store.id } } as const;
  // The result of `terminal.environment` includes these fields.
  const shellState = (await host.family.call(shell, query)) as Inheritance;
  // A sandboxed agent's tasks all run in the same sandbox, so nothing needs to be filtered.
  const { cwd, env } = description.sandbox
    ? shellState
    : inheritedFrom(shell.facts(), shellState, params);
  const root = description.binding?.root ?? realPath(description.cwd);
  // A shell may fall back to the default directory. A command must fail
  // rather than run in the wrong one.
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
