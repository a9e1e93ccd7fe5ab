// Parses the reports in which a shell sends its working directory and environment, as `env -0`
// output.

/** The name of a report's last entry, whose value is the working directory. */
export const REPORT_END = 'HOLDFAST_REPORT_END';

/** If a report is larger, only its working directory is kept. */
const MAX_REPORT_BYTES = 1 << 20;

/** Variables that are specific to one shell or session, and must not be restored in another. */
const EXCLUDED_VARIABLES =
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
        !EXCLUDED_VARIABLES.test(name) &&
        !/holdfast=\w+;by=|__holdfast/.test(value)
      )
        this.#entries.push([name, value]);
    }
    return reports;
  }
}
