// The OSC 133 marks that a shell's hooks print. Running shells outlive upgrades, so this only grows.
//
//   133;A;holdfast=KEY;by=PID;keys=1                              the prompt is next, and keys are bound
//   133;P;holdfast=KEY;by=PID                                     it asks for the rest of a line
//   133;C;holdfast=KEY;by=PID;id=ID                               an exec's command starts
//   133;C;holdfast=KEY;by=PID;status=STATUS;text=TEXT             a typed one, percent-encoded; bash adds `$?`
//   133;D;STATUS;holdfast=KEY;by=PID;id=ID;stopped=JOBS;cwd=PATH  it has ended; no id if typed
//   133;L;holdfast=KEY;by=PID;text=HOLDS                          what the editor's line holds, if asked
import { unescape } from 'node:querystring';

export type Mark = { by: number; commandId?: string } & (
  | { kind: 'prompt'; keys: boolean }
  | { kind: 'continuation' }
  | { kind: 'start'; text: string; statusBefore?: number }
  /** `unmarked` is an empty line that may continue an earlier one, since that would have no mark. */
  | { kind: 'line'; holds: 'empty' | 'unmarked' | 'text' }
  | { kind: 'end'; status: number; stopped?: string[]; cwd?: string }
);

const MARK =
  /^(?:([APCL])|D;(\d{1,3}));holdfast=(\w+);by=(\d+)(?:;id=(\w*))?(?:;stopped=([^;]*))?(?:;status=(\d{1,3}))?(?:;(?:cwd|text|keys)=(.*)|;)?$/s;

/** Gives nothing for a mark without the session's key, as any program can print. */
export function parseMark(body: string, key: string): Mark | undefined {
  const [, letter, status, given, pid, id, stopped, before, last] = MARK.exec(body) ?? [];
  if (given !== key) return undefined;
  const common = { by: Number(pid), commandId: id || undefined };
  if (letter === 'C') {
    const statusBefore = before === undefined ? undefined : Number(before);
    return { kind: 'start', text: unescape(last ?? ''), statusBefore, ...common };
  }
  if (letter === 'A') return { kind: 'prompt', keys: last === '1', ...common };
  if (letter === 'P') return { kind: 'continuation', ...common };
  if (letter === 'L')
    return {
      kind: 'line',
      holds: last === 'empty' || last === 'unmarked' ? last : 'text',
      ...common,
    };
  const jobs = stopped?.split(',').filter(Boolean);
  return { kind: 'end', status: Number(status), stopped: jobs, cwd: last || undefined, ...common };
}
