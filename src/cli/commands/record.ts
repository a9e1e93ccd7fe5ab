// `holdfast record`: a session's output as an asciicast.
import { open } from 'node:fs/promises';
import type { CliCommand } from './shared/command.js';
import { gapNotice } from '../io/gap-notice.js';

export const record: CliCommand<{ output?: string }> = {
  usage: 'record <session>',
  summary: "write a session's output so far as an asciicast, with its true timing",
  details: 'Every session is recorded all the time. asciinema plays the file.',
  examples: ['holdfast record build -o build.cast && asciinema play build.cast'],
  configure(command) {
    command.option('-o, --output <file>', 'write it here, and not to stdout');
  },
  async run(context, [target], { output }) {
    const session = await context.terminal(target);
    const file = output === undefined ? undefined : await open(output, 'w', 0o600);
    try {
      for await (const text of session.recording({
        onGap: (gap) => context.notify(gapNotice('stdout', gap)),
      })) {
        await (file ? file.appendFile(text) : context.write(text));
      }
    } finally {
      await file?.close();
    }
  },
};
