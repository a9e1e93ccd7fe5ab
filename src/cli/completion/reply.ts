// Answers a shell's request for completions. It never starts the services, and stays silent if they
// are down or slow.
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { connectWith } from '../../client/connect.js';
import type { Settings } from '../../config/settings.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { waitAtMost } from '../../system/timers.js';
import { printable } from '../io/printable.js';
import { commandOf, stateOf } from '../io/session-text.js';
import { fitEnd } from '../io/text-width.js';
import { listNames } from '../partial-names.js';
import { shortId } from '../resolve-session.js';
import { complete, type Candidate, type Lookup } from './complete.js';

/** The shell is frozen until the reply comes. */
const LOOKUP_TIMEOUT_MS = 2000;

/** Unnamed sessions and labels come from this many of the newest sessions. */
const RECENT_SESSIONS = 200;

const DESCRIPTION_WIDTH = 80;

/** bash inserts a word without quoting it, so no other characters may be offered. */
const PLAIN_WORD = /^[\w=:,./@+-]+$/;

type SettingsFor = (options: Lookup['options']) => Promise<Settings>;

/** These commands fail on a session of the other kind. */
function kindFor(command: string): SessionFacts['kind'] | undefined {
  if (/^(?:agent|task|worktree) /.test(command)) return 'agent';
  return /^(?:close|rm|rename|inspect|events|open)$/.test(command) ? undefined : 'terminal';
}

async function lookUp(lookup: Lookup, settingsFor: SettingsFor): Promise<Candidate[]> {
  const { command, prefix, operands } = lookup;
  const settings = await settingsFor(lookup.options);
  const client = await connectWith(settings, { startServices: false, retryForMs: 0 });
  const recent = client.call('session.list', { limit: RECENT_SESSIONS });
  if (lookup.kind === 'labels') {
    const pairs = (await recent).sessions.flatMap(({ labels }) => Object.entries(labels));
    return [...new Set(pairs.map((pair) => pair.join('=')))].map((word) => ({
      word,
      description: '',
    }));
  }
  const [named, { sessions }] = await Promise.all([listNames(client, prefix), recent]);
  // Ids would crowd out the names, so they are offered only where there is no name, or when asked for.
  const wantsId = /^(?:term|agent)_/.test(prefix);
  const byId = sessions.filter(
    ({ name, lifecycle }) => wantsId || (!name && !isFinished(lifecycle)),
  );
  const kind = kindFor(command);
  return [
    ...named.map((facts) => ({ word: facts.name, facts })),
    ...byId.map((facts) => ({ word: shortId(facts.sessionId), facts })),
  ]
    .filter(({ word, facts }) => facts.kind === (kind ?? facts.kind) && !operands.includes(word))
    .map(({ word, facts }) => ({ word, description: `${stateOf(facts)}, ${commandOf(facts)}` }));
}

async function candidatesFor(lookup: Lookup, settingsFor: SettingsFor): Promise<Candidate[]> {
  // Whatever went wrong, a message would only garble the command line.
  const found = await waitAtMost(
    LOOKUP_TIMEOUT_MS,
    lookUp(lookup, settingsFor).catch(() => []),
  );
  return (found ?? [])
    .filter(({ word }) => word.startsWith(lookup.prefix))
    .map(({ word, description }) => ({ word: lookup.stem + word, description }));
}

/** Reads the words from stdin. `scripts.ts` describes the request and the reply. */
export async function replyToShell(program: Command, settingsFor: SettingsFor): Promise<string> {
  const words = (await text(process.stdin)).split('\0').slice(0, -1);
  const completion = complete(program, words);
  if (completion.kind !== 'words' && !('prefix' in completion)) return `${completion.kind}\n`;
  const candidates =
    completion.kind === 'words'
      ? completion.candidates
      : await candidatesFor(completion, settingsFor);
  const lines = candidates
    .filter(({ word }) => PLAIN_WORD.test(word))
    .map(
      ({ word, description }) => `${word}\t${fitEnd(printable(description), DESCRIPTION_WIDTH)}\n`,
    );
  return `words\n${lines.join('')}`;
}
