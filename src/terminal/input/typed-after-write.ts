// Works out what a write leaves typed on the shell's line, given which program will read the keys.
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { SessionOutput } from '../output/session-output.js';
import { afterTyping, type TypedInput } from '../shell/typed-input.js';
import type { TerminalStore } from '../stored-state.js';
import type { EncodedWrite } from './encode-write.js';
import type { LineDiscipline } from './line-discipline.js';

interface Deps {
  readonly store: Pick<TerminalStore, 'state'>;
  readonly output: Pick<SessionOutput, 'logs' | 'scanner'>;
  readonly activity: Pick<ActivityWatch, 'current'>;
}

export function typedAfterWrite(
  { store, output, activity }: Deps,
  { keystrokes, echoText }: Pick<EncodedWrite, 'keystrokes' | 'echoText'>,
  discipline: LineDiscipline | undefined,
): TypedInput {
  const { typed, shell } = store.state;
  const next = afterTyping(typed, keystrokes, output.logs.stdout.end);
  // In a line editor Enter need not end the command. The shell's marks say when a continuation ends.
  if (shell.keys && shell.phase === 'prompt') return { ...next, continued: typed.continued };
  const startupIsAsking = shell.phase === 'starting' && activity.current.state === 'needs_input';
  const commandIsRunning = shell.phase === 'running' || typed.entered || startupIsAsking;
  const isRaw = discipline?.lineMode === false;
  // Single keys, and any input in raw mode, are meant for the command. Other text is typed ahead.
  const isForCommand = echoText === undefined || isRaw || output.scanner?.modes.alternateScreen;
  if (!commandIsRunning || !isForCommand) return next;
  const stray = next.stray || next.chars > 0 || isRaw;
  return { ...next, chars: Math.min(typed.chars, next.chars), stray };
}
