// The OSC 133 marks that a shell's hooks print. Running shells outlive upgrades, so this only grows.
//
//   133;A;holdfast=KEY;by=PID;                                    the prompt is next
//   133;P;holdfast=KEY;by=PID                                     it asks for the rest of a line
//   133;C;holdfast=KEY;by=PID;id=ID                               an exec's command starts
//   133;C;holdfast=KEY;by=PID;text=TEXT                           a typed one, percent-encoded
//   133;D;STATUS;holdfast=KEY;by=PID;id=ID;stopped=JOBS;cwd=PATH  it has ended; no id if typed
import { unescape } from 'node:querystring';

export type Mark = { by: number; commandId?: string } & (
  | { kind: 'prompt' | 'continuation' }
  | { kind: 'start'; text: string }
  | { kind: 'end'; status: number; stopped?: string[]; cwd?: string }
);

const MARK =
  /^(?:([APC])|D;(\d{1,3}));holdfast=(\w+);by=(\d+)(?:;id=(\w*))?(?:;stopped=([^;]*))?(?:;(?:cwd|text)=(.*)|;)?$/s;

/** Gives nothing for a mark without the session's key, as any program can print. */
export function parseMark(body: string, key: string): Mark | undefined {
  const [, letter, status, given, pid, id, stopped, last] = MARK.exec(body) ?? [];
  if (given !== key) return undefined;
  const common = { by: Number(pid), commandId: id || undefined };
  if (letter === 'C') return { kind: 'start', text: unescape(last ?? ''), ...common };
  if (letter) return { kind: letter === 'A' ? 'prompt' : 'continuation', ...common };
  const jobs = stopped?.split(',').filter(Boolean);
  return { kind: 'end', status: Number(status), stopped: jobs, cwd: last || undefined, ...common };
}
