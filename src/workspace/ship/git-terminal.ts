// Runs one step's git commands in a terminal session, as if the user had typed them. So they outlive
// the supervisor, and a question from git, ssh or a hook comes to the inbox.
import { codeOf } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import { readCallerEnvironment } from '../../store/caller-environment.js';
import { tailOf } from '../../system/truncate-text.js';
import type { TerminalEnd } from '../host.js';
import { filterEnv } from '../worktrees/git.js';
import { sandboxEnvironment, SANDBOX_PRELUDE } from './sandboxed-settings.js';
import { ShipFailure, type ShipJob } from './ship-job.js';

const OUTPUT_LENGTH = 2048;

/** These would send git to the caller's own repository. */
const REDIRECTING =
  /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|NAMESPACE)$/;

const PRELUDE = 'export GIT_PAGER=cat GPG_TTY="$(tty)"';

/**
 * Sets `$hooks`. A relative `core.hooksPath`, such as husky's, is often ignored by git and so missing
 * in a worktree. The hooks are then taken from the user's checkout.
 */
export const FIND_HOOKS = `hooks=$(git rev-parse --git-path hooks)
case $hooks in /*) ;; *) if [ -d "$hooks" ]; then hooks=$PWD/$hooks; else hooks=$SHIP_SOURCE/$hooks; fi ;; esac`;

export interface GitScript {
  /** Identifies the terminal within the shipment. */
  name: string;
  /** The command, as the title and errors show it. */
  label: string;
  source: string;
  /** Text reaches the script only through these variables. Each gets the prefix `SHIP_`. */
  variables?: Record<string, string | undefined>;
  /** Runs it here, outside any sandbox, instead of in the worktree. */
  outside?: string;
}

function startParams(
  job: ShipJob,
  { label, source, variables, outside }: GitScript,
): Params<'terminal.start'> {
  const { record, shipment, profile, directory } = job;
  const callerEnv = filterEnv(readCallerEnvironment(directory), (name) => !REDIRECTING.test(name));
  const all = { SOURCE: record.source?.top, DIRECTORY: outside, ...variables };
  const env = Object.fromEntries(
    Object.entries(all).map(([name, value = '']) => [`SHIP_${name}`, value]),
  );
  // Lists of sessions show the command, so the script itself is in a variable.
  const argv = ['/bin/sh', '-ec', 'eval "$SHIP_SCRIPT"'];
  const common = { title: `${label} (${shipment.branch})`, cwd: record.path, argv };
  if (profile && !outside)
    return {
      ...common,
      env: {
        ...sandboxEnvironment(job, callerEnv),
        ...env,
        SHIP_SCRIPT: [PRELUDE, SANDBOX_PRELUDE, source].join('\n'),
      },
      sandbox: profile,
    };
  const enter = outside ? ['cd "$SHIP_DIRECTORY"'] : [];
  return {
    ...common,
    env: { ...env, SHIP_SCRIPT: [...enter, PRELUDE, source].join('\n') },
    callerEnv,
  };
}

/** After a crash, this waits for the same terminal again. */
export async function runInTerminal(job: ShipJob, script: GitScript): Promise<TerminalEnd> {
  const { host, owner } = job.workspace;
  const { path: root, commonDir } = job.record;
  const { shipmentId, terminals } = job.shipment;
  let sessionId = terminals[script.name];
  if (sessionId === undefined) {
    const key = `${shipmentId} ${script.name}`;
    const params = startParams(job, script);
    try {
      sessionId = await host.sessions.startTerminal(
        owner,
        key,
        params,
        params.sandbox ? { root, commonDir } : undefined,
      );
    } catch (error) {
      // It was started before a crash, and has been deleted since.
      if (codeOf(error) === 'session_not_found') return { output: '' };
      throw error;
    }
    job.save({ sessionId, terminals: { ...terminals, [script.name]: sessionId } });
  }
  const end = await host.sessions.waitForEnd(sessionId);
  const output = tailOf(`${job.shipment.output ?? ''}${end.output}`, OUTPUT_LENGTH);
  job.save({ output: output || undefined, sessionId: end.exitCode === 0 ? undefined : sessionId });
  return end;
}

/** git's code for a fatal error. A shell reports a child's death by a signal with a higher one. */
export const FATAL_EXIT_CODE = 128;

export function wasKilled({ exitCode }: TerminalEnd): boolean {
  return exitCode === undefined || exitCode > FATAL_EXIT_CODE;
}

export function failureOf({ label }: Pick<GitScript, 'label'>, end: TerminalEnd): ShipFailure {
  return new ShipFailure(
    'git_failed',
    wasKilled(end)
      ? `${label} was interrupted.`
      : `${label} failed with exit code ${end.exitCode}.`,
  );
}
