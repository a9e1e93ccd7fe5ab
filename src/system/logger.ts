// The services' logger: one JSON object per line, on stderr.
import { writeSync } from 'node:fs';
import { pino, type Logger } from 'pino';

export type { Logger };

export function createLogger(name: string, level: string): Logger {
  const destination = {
    write(line: string): void {
      try {
        writeSync(2, line);
      } catch {
        // Drop the line: a full disk or a closed pipe must not stop the service.
      }
    },
  };
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ name, level, base: { pid: process.pid }, formatters }, destination);
}
