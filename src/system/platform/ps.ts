// The columns requested from `ps`, and the parser for its output.
import type { ProcessStat } from './platform.js';

export interface PsRow extends ProcessStat {
  leadsSession: boolean;
  terminal?: string;
  /** The arguments joined by spaces, followed by the environment if that was requested. */
  command: string;
}

export const PS_COLUMNS = ['pid', 'ppid', 'pgid', 'tpgid', 'stat', 'tty', 'lstart', 'command']
  .flatMap((column) => ['-o', `${column}=`])
  .concat('-ww');

const LINE =
  /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(\S+) +(\S+) +\w{3} (\w{3}) +(\d+) ([\d:]{8}) (\d+) *(.*)$/gm;

function hash(text: string): number {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) >>> 0;
  return sum;
}

/**
 * Start times are relative to that of process 1, which must be in the table. macOS stores the date
 * at the fork and Linux derives it from the current date, but on both the difference survives a
 * clock change. `origin` is the start date of process 1, in ms.
 */
export function parsePs(table: string): { rows: PsRow[]; origin: number } {
  const lines = [...table.matchAll(LINE)];
  const dateOf = ([, , , , , , , month, day, time, year]: string[]): number =>
    Date.parse(`${day} ${month} ${year} ${time} GMT`);
  const first = lines.find(([, pid]) => pid === '1');
  if (!first) throw new Error("ps does not list process 1, so processes can't be told apart.");
  const origin = dateOf(first);
  const rows = lines.map((line): PsRow => {
    const [, pid, parent, group, foreground, flags = '', terminal = '?'] = line;
    const command = line.at(-1)?.trimEnd() ?? '';
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      foreground: Number(foreground),
      name: command.split(' ', 1).join('').replace(/^.*\//, ''),
      // macOS reports a long sleep as `I`, for idle.
      state: flags.charAt(0).replace('I', 'S'),
      // Linux adds `l` if the process still has running threads.
      zombie: flags.startsWith('Z') && !flags.includes('l'),
      leadsSession: flags.includes('s'),
      terminal: terminal.startsWith('?') ? undefined : terminal,
      startTicks: (dateOf(line) - origin) / 10,
      image: hash(command),
      onlyForked: false,
      command,
    };
  });
  return { rows, origin };
}

/**
 * Guesses the argument boundaries, which `ps` loses. All text up to the next option counts as one
 * argument, so that a path with spaces stays whole.
 */
export function splitCommand(command: string): string[] {
  return command.split(/ (?=-)/).flatMap((part) => {
    const space = part.indexOf(' ');
    return space < 0 ? [part] : [part.slice(0, space), part.slice(space + 1)];
  });
}

/**
 * Infers session ids, which macOS's `ps` lacks. A process belongs to the session of its terminal's
 * leader, or else of its group's leader. Otherwise its group id is used, which is correct wherever
 * there is no job control.
 */
export function inferSessions(rows: PsRow[]): Map<number, number> {
  const byPid = new Map(rows.map((row) => [row.pid, row]));
  const leaders = new Map(
    rows.filter((row) => row.leadsSession && row.terminal).map((row) => [row.terminal, row.pid]),
  );
  const known = (row: PsRow | undefined): number | undefined =>
    row?.leadsSession ? row.pid : leaders.get(row?.terminal);
  return new Map(
    rows.map((row) => [row.pid, known(row) ?? known(byPid.get(row.group)) ?? row.group]),
  );
}
