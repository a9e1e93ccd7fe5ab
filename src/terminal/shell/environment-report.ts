// How a shell reports its directory and environment. The report goes through a named pipe, so that
// it never reaches the disk.
import { REPORT_END, type EnvironmentReport } from '../../store/shell-report.js';
import { PAGERS, type ShellKind } from './dialects.js';

export const ENVIRONMENT_PIPE = 'environment';

/**
 * Returns the shell command that writes a report. It opens the pipe for reading too, so that it
 * never blocks. That would create a file if the pipe were gone, so it checks first.
 */
export function reportEnvironment(kind: ShellKind, pipe: string): string {
  return kind === 'fish'
    ? `/bin/sh -c '[ -p "$0" ] && exec /usr/bin/env -0 "$1" 1<>"$0"' ${pipe} ${REPORT_END}="$PWD" 2>/dev/null`
    : `\\[ ! -p ${pipe} ] || /usr/bin/env '-0' ${REPORT_END}="\${PWD-}" 1<>${pipe}`;
}

/**
 * A shell that exits during an exec reports the exec's pager overrides. This restores the user's
 * values.
 */
export function withUserPagers(
  report: EnvironmentReport,
  earlier?: EnvironmentReport,
): EnvironmentReport {
  const { cwd, env } = report;
  if (!env || PAGERS.some((name) => env[name] !== 'cat')) return report;
  const others = Object.entries(env).filter(([name]) => !PAGERS.includes(name));
  const pagers = Object.entries(earlier?.env ?? {}).filter(([name]) => PAGERS.includes(name));
  return { cwd, env: Object.fromEntries([...others, ...pagers]) };
}
