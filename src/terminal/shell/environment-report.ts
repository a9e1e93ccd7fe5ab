// How a shell reports its directory and exported variables. They go through a named pipe, so that
// they never reach the disk.
import { PAGERS, type ShellKind } from './dialects.js';

export const ENVIRONMENT_PIPE = 'environment';

/** The last entry of a report. Its value is the directory. */
const END = 'HOLDFAST_REPORT_END';

/** Of a larger report, only the directory is kept. */
const MAX_REPORT_BYTES = 1 << 20;

/** These belong to one shell, or to one session. */
const NOT_CARRIED =
  /^(?:_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|HOLDFAST_SESSION|HOLDFAST_INSTALLATION|__holdfast.*)$/;

export interface EnvironmentReport {
  cwd: string;
  env?: Record<string, string>;
}

/**
 * The pipe is opened for reading too, or the shell would wait while its supervisor is down. That would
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

export class ReportParser {
  #entries: [string, string][] = [];
  #partial = '';
  #bytes = 0;
  readonly #decoder = new TextDecoder();

  /** Returns the last report that these bytes complete. */
  push(bytes: Uint8Array): EnvironmentReport | undefined {
    const entries = (this.#partial + this.#decoder.decode(bytes, { stream: true })).split('\0');
    this.#partial = entries.pop()?.slice(0, MAX_REPORT_BYTES) ?? '';
    let report: EnvironmentReport | undefined;
    for (const entry of entries) {
      const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(entry) ?? [];
      const fits = (this.#bytes += entry.length + 1) <= MAX_REPORT_BYTES;
      if (name === END) {
        report = { cwd: value, env: fits ? Object.fromEntries(this.#entries) : undefined };
        [this.#entries, this.#bytes] = [[], 0];
      } else if (
        name &&
        fits &&
        !NOT_CARRIED.test(name) &&
        !/holdfast=\w+;by=|__holdfast/.test(value)
      )
        this.#entries.push([name, value]);
    }
    return report;
  }
}
