// The format in which a shell reports its directory and exported variables: the output of `env -0`.

/** The last entry of a report. Its value is the directory. */
export const REPORT_END = 'HOLDFAST_REPORT_END';

/** Of a larger report, only the directory is kept. */
const MAX_REPORT_BYTES = 1 << 20;

/** These belong to one shell, or to one session. */
const NOT_CARRIED =
  /^(?:_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|HOLDFAST_SESSION|HOLDFAST_INSTALLATION|__holdfast.*)$/;

export interface EnvironmentReport {
  cwd: string;
  env?: Record<string, string>;
}

export class ReportParser {
  #entries: [string, string][] = [];
  #partial = '';
  #bytes = 0;
  readonly #decoder = new TextDecoder();

  /** Returns the reports that these bytes complete. */
  push(bytes: Uint8Array): EnvironmentReport[] {
    const entries = (this.#partial + this.#decoder.decode(bytes, { stream: true })).split('\0');
    this.#partial = entries.pop()?.slice(0, MAX_REPORT_BYTES) ?? '';
    const reports: EnvironmentReport[] = [];
    for (const entry of entries) {
      const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(entry) ?? [];
      const fits = (this.#bytes += entry.length + 1) <= MAX_REPORT_BYTES;
      if (name === REPORT_END) {
        reports.push({ cwd: value, env: fits ? Object.fromEntries(this.#entries) : undefined });
        [this.#entries, this.#bytes] = [[], 0];
      } else if (
        name &&
        fits &&
        !NOT_CARRIED.test(name) &&
        !/holdfast=\w+;by=|__holdfast/.test(value)
      )
        this.#entries.push([name, value]);
    }
    return reports;
  }
}
