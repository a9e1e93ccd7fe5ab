// `holdfast record`: exports a session's output as an asciicast.
import { open } from 'node:fs/promises';
import { gapNotice } from '../io/gap-notice.js';
import type { CliCommand } from './common/command.js';

export const record: CliCommand<{ output?: string }> = {
  usage: 'record <session>',
  summary: "export a session's output as an asciicast recording",
  purpose: 'read',
  details: 'Sessions are always recorded, with their timing. Play the file with asciinema.',
  examples: ['holdfast record build -o build.cast && asciinema play build.cast'],
  configure(command) {
    command.option('-o, --output <file>', 'write to this file instead of stdout');
  },
  async run(context, [target], { output }) {
    const session = await context.terminal(target);
    const file = output === undefined ? undefined : await open(output, 'w', 0o600);
    try {
      for await (const text of session.recording({
        stream: session.facts.pty ? undefined : 'both',
        onGap: (gap, stream) => context.notify(gapNotice(stream, gap)),
      })) {
        await (file ? file.appendFile(text) : context.write(text));
      }
    } finally {
      await file?.close();
    }
  },
};
