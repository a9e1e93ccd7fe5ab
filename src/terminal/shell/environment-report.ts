// How a shell reports its directory and exported variables. They go through a named pipe, so that
// they never reach the disk.
import { REPORT_END as END, type EnvironmentReport } from '../../store/shell-report.js';
import { PAGERS, type ShellKind } from './dialects.js';

export const ENVIRONMENT_PIPE = 'environment';

/**
 * The pipe is opened for reading too, or the shell would wait while nothing reads it. That would
 * make a file if the pipe were gone.
 */
export function reportEnvironment(kind: ShellKind, pipe: string): string {
  return kind === 'fish'
    ? `/bin/sh -c '[ -p "$0" ] && exec /usr/bin/env -0 "$1" 1<>"$0"' ${pipe} ${END}="$PWD" 2>/dev/null`
    : `\\[ ! -p ${pipe} ] || /usr/bin/env '-0' ${END}="\${PWD-}" 1<>${pipe}`;
}

/** A shell that ends in a command still has the pagers that were set for that. */
export function withOwnPagers(
  report: EnvironmentReport,
  earlier?: EnvironmentReport,
): EnvironmentReport {
  const { cwd, env } = report;
  if (!env || PAGERS.some((name) => env[name] !== 'cat')) return report;
  const others = Object.entries(env).filter(([name]) => !PAGERS.includes(name));
  const own = Object.entries(earlier?.env ?? {}).filter(([name]) => PAGERS.includes(name));
  return { cwd, env: Object.fromEntries([...others, ...own]) };
}
