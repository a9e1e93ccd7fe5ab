// Lets a secret through only to a program that is asking for one and will not echo it into the log.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import { readArguments } from '../../system/process-identity.js';
import { foregroundGroup } from '../../system/process-table.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import { interactiveKindOf } from '../shell/dialects.js';
import type { TerminalStore } from '../stored-state.js';
import { readLineDiscipline, type LineDiscipline } from './line-discipline.js';

/** A program turns echo off and prints its question a moment before it reads. */
const READER_WAIT_MS = 300;
const READER_POLL_MS = 10;

export interface SecretDeps {
  readonly store: Pick<TerminalStore, 'state' | 'chart' | 'changed'>;
  readonly activity: Pick<ActivityWatch, 'current' | 'refresh'>;
  readonly program: Pick<SessionProgram, 'foregroundJob'>;
  readonly link: Pick<ProcessLink, 'terminal'>;
  readonly keeper: Pick<KeeperLink, 'readRecord'>;
}

export interface SecretReader {
  discipline?: LineDiscipline;
  /** The keeper writes the secret only if this process group is still in the foreground. */
  onlyTo?: number;
}

export function secretRejected(reason: string): HoldfastError {
  return new HoldfastError('terminal_busy', `The secret was not sent: ${reason}.`);
}

async function isShellInForeground({ program }: SecretDeps): Promise<boolean> {
  const job = await program.foregroundJob();
  return job.length > 0 && job.every(({ pid }) => interactiveKindOf(readArguments(pid) ?? []));
}

async function waitForReader({ store, activity }: SecretDeps): Promise<void> {
  const deadline = steadyNow() + READER_WAIT_MS;
  await activity.refresh({ force: true });
  while (activity.current.state === 'busy' && steadyNow() < deadline) {
    await store.changed.wait(READER_POLL_MS);
    await activity.refresh({ force: true });
  }
}

/** Throws unless it is safe to type the secret now. `force` allows a terminal in raw mode. */
export async function checkSecretReader(
  deps: SecretDeps,
  secret: Buffer,
  force: boolean,
): Promise<SecretReader> {
  const { store, activity, link, keeper } = deps;
  // Pipes echo nothing.
  if (!link.terminal) return {};
  const typed = secret.toString('latin1');
  // eslint-disable-next-line no-control-regex -- each of these would end the read, and leave the rest to the shell
  if (/[\x03\x04\x1a\x1c]|[\r\n][^]/.test(typed)) {
    throw new HoldfastError(
      'invalid_request',
      'A secret must be one line, because anything after its end would be run as a command.',
    );
  }
  // A keeper that could not look up its own identity can't look up the foreground group either.
  const keeperCanCheck = keeper.readRecord()?.keeper?.boot !== undefined;
  const onlyTo = keeperCanCheck ? foregroundGroup(store.chart.context.pid ?? 0) : undefined;
  await waitForReader(deps);
  const discipline = await readLineDiscipline(link.terminal);
  const { state } = activity.current;
  if (
    state === 'prompt' ||
    store.state.typed.continued ||
    (!discipline?.lineMode && (await isShellInForeground(deps)))
  )
    throw secretRejected('the shell is at its prompt, and would run it as a command');
  if (!discipline) throw secretRejected("the terminal's modes could not be read");
  if (discipline.echo)
    throw secretRejected('the terminal would echo it, so nothing is asking for a password');
  if (state === 'busy') throw secretRejected('nothing is reading the terminal');
  if (!discipline.lineMode && !force) {
    throw secretRejected(
      "the terminal is in raw mode, where a password prompt can't be recognised. Use force if this is one",
    );
  }
  if (discipline.lineMode && !/[\r\n]$/.test(typed)) {
    throw new HoldfastError(
      'invalid_request',
      'Send a secret with enter. Otherwise the shell would get the unfinished line if the program stopped reading.',
    );
  }
  return { discipline, onlyTo };
}
