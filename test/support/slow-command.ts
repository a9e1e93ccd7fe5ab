// A shell command that runs for long enough that its end is news for the inbox.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WATCHED_MS } from '../../src/session/inbox/unseen.js';
import { eventOf } from './sessions.js';

/** `finishIn` ends the command, once it has run for that long as each session's first command. */
export function slowCommand(scratch) {
  const gate = `${mkdtempSync(scratch.path('gate-'))}/open`;
  return {
    command: `until [ -e ${gate} ]; do sleep 0.1; done`,
    async finishIn(...sessions) {
      await Promise.all(sessions.map((session) => eventOf(session, 'command_started')));
      await sleep(WATCHED_MS + 50);
      writeFileSync(gate, '');
      await Promise.all(sessions.map((session) => eventOf(session, 'command_finished')));
    },
  };
}
