// Parses the OSC 133 marks that a shell's hooks print. Running shells outlive upgrades, so a form may be
// added but never changed.
//
//   133;A;holdfast=KEY;by=PID;keys=1                              a prompt follows; the keys are bound
//   133;P;holdfast=KEY;by=PID                                     a continuation prompt follows
//   133;C;holdfast=KEY;by=PID;id=ID                               an exec's command starts
//   133;C;holdfast=KEY;by=PID;status=STATUS;text=TEXT             a typed command starts; bash adds `$?`
//   133;D;STATUS;holdfast=KEY;by=PID;id=ID;stopped=JOBS;cwd=PATH  a command has ended; no id if typed
//   133;L;holdfast=KEY;by=PID;text=CONTENT                        what the line editor's line contains
//
// TEXT is percent-encoded.
import { unescape } from 'node:querystring';

/**
 * `unmarked`: the line is empty, but may continue an earlier one, because the continuation prompt
 * has no mark.
 */
export type LineContent = 'empty' | 'unmarked' | 'text';

/** `by` is the pid of the shell that printed the mark. */
export type Mark = { by: number; commandId?: string } & (
  | { kind: 'prompt'; keys: boolean }
  | { kind: 'continuation' }
  | { kind: 'start'; text: string; previousExitCode?: number }
  | { kind: 'line'; content: LineContent }
  | { kind: 'end'; exitCode: number; stoppedJobs?: string[]; cwd?: string }
);

const MARK =
  /^(?:([APCL])|D;(\d{1,3}));holdfast=(\w+);by=(\d+)(?:;id=(\w*))?(?:;stopped=([^;]*))?(?:;status=(\d{1,3}))?(?:;(?:cwd|text|keys)=(.*)|;)?$/s;

/** Returns `undefined` for a mark without the session's key, which any program could have printed. */
export function parseMark(body: string, key: string): Mark | undefined {
  const [, letter, exitCode, markKey, pid, id, stopped, before, last] = MARK.exec(body) ?? [];
  if (markKey !== key) return undefined;
  const common = { by: Number(pid), commandId: id || undefined };
  if (letter === 'C') {
    const previousExitCode = before === undefined ? undefined : Number(before);
    return { kind: 'start', text: unescape(last ?? ''), previousExitCode, ...common };
  }
  if (letter === 'A') return { kind: 'prompt', keys: last === '1', ...common };
  if (letter === 'P') return { kind: 'continuation', ...common };
  if (letter === 'L')
    return {
      kind: 'line',
      content: last === 'empty' || last === 'unmarked' ? last : 'text',
      ...common,
    };
  const stoppedJobs = stopped?.split(',').filter(Boolean);
  return {
    kind: 'end',
    exitCode: Number(exitCode),
    stoppedJobs,
    cwd: last || undefined,
    ...common,
  };
}
