// The doctor's checks of the state directory's contents: keepers, copies and damaged workspaces.
import { join } from 'node:path';
import { isForeignKeeper } from '../../store/keeper-home.js';
import type { Layout } from '../../store/layout.js';
import { readProcessRecord, type ProcessRecord } from '../../store/process-record.js';
import { CorruptFile } from '../../store/records.js';
import { readDirectoryIfPresent } from '../../system/files.js';
import { isAlive } from '../../system/process-identity.js';
import { connectSocket } from '../../system/socket-path.js';
import { damagedWorkspaces } from '../../workspace/stored-workspace.js';
import { originalHomeOf } from '../services-record.js';
import type { CheckResult } from './finding.js';

type Keeper = NonNullable<ProcessRecord['keeper']>;

/** Yields the keeper of each process with no recorded exit. Agents have one directory per run. */
function* keepersIn(layout: Layout): Generator<Keeper> {
  for (const key of layout.storedSessions()) {
    const directory = layout.session(key);
    const runs = readDirectoryIfPresent(join(directory, 'runs')).map((run) =>
      join(directory, 'runs', run),
    );
    for (const each of [directory, ...runs]) {
      try {
        const { keeper, exit } = readProcessRecord(each) ?? {};
        if (keeper && !exit) yield keeper;
      } catch (error) {
        // A session with a corrupt record reports that itself when it is loaded.
        if (!(error instanceof CorruptFile)) throw error;
      }
    }
  }
}

export async function checkKeepers(layout: Layout): Promise<CheckResult> {
  const keepers = [...keepersIn(layout)];
  const foreign = keepers.filter((keeper) => isForeignKeeper(keeper, layout.home));
  const own = keepers.filter((keeper) => isAlive(keeper) && !isForeignKeeper(keeper, layout.home));
  for (const { id, pid } of new Map(own.map((keeper) => [keeper.id, keeper])).values()) {
    const socket = await connectSocket(layout.keeperSocket(id)).catch(() => undefined);
    if (!socket?.destroy())
      return [
        'problem',
        `The socket of a keeper (pid ${pid}) is gone. Unless the keeper recreates it, its terminals are lost (keeper_unreachable). End their programs with "holdfast close".`,
      ];
  }
  const original = originalHomeOf(layout);
  if (foreign.length === 0 && !original) return ['ok', `Running sessions: ${own.length}.`];
  return [
    'warning',
    `This state directory is a copy${original ? ` of ${original}` : ', or was restored from one'}. Sessions whose programs stayed with the original: ${foreign.length}. Here, those terminals are lost (state_copied), and those agents restart at their next prompt.`,
  ];
}

export function checkWorkspaces(layout: Layout): CheckResult {
  const damaged = damagedWorkspaces(layout.workspaces).map(
    ({ workspaceId, owner, displayName, damage }) =>
      `The workspace ${displayName} is damaged: ${damage}. Its worktrees are untouched. Run "holdfast workspace repair ${workspaceId} --owner ${owner}".`,
  );
  return damaged.length > 0 ? ['problem', damaged.join(' ')] : ['ok', 'No workspace is damaged.'];
}
