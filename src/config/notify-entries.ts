// The `notify` setting: whose notifications go where. No error here quotes a value, because a
// secret, a topic and a webhook's URL are all credentials.
import * as z from 'zod/mini';
import { isPlainObject } from '../protocol/codec.js';
import { INBOX_KINDS, type InboxKind } from '../protocol/inbox-kinds.js';
import { NAME_RULE } from '../protocol/names.js';
import { processText, program, readDefinition, type Problems } from './definitions.js';
import { entryIdOf, type NotifyEntry } from './notify-entry.js';
import {
  EntryProblem,
  nonEmptyListOf,
  pairs,
  scalar,
  type ReaderKind,
  type Schema,
} from './schemas.js';
import { duration, flag, matching, name, type ValueKind } from './values.js';

const MAX_ENTRIES = 64;
const MAX_HOLD_MS = 3_600_000;
const DEFAULT_DELAY_MS = 5000;
const DEFAULT_AFTER_TYPING_MS = 30_000;
const MIN_SECRET_BYTES = 16;

const RECEIVERS = ['webhook', 'ntfy', 'command'] as const;

function httpUrl(expected: string, path = /^/): ValueKind<string> {
  return {
    expected,
    read(text) {
      if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) return undefined;
      const url = new URL(text);
      url.hash = '';
      return path.test(url.pathname) ? url.href : undefined;
    },
  };
}

const webhookUrl = httpUrl('an address such as https://host/path');

const topicUrl = httpUrl(
  'an address such as https://host/topic, with a topic of 1 to 64 letters, digits, "_" or "-"',
  /\/[\w-]{1,64}\/?$/,
);

const secret: ValueKind<string> = {
  expected: `whsec_ and then at least ${MIN_SECRET_BYTES} bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"`,
  read(text) {
    const key = /^whsec_([A-Za-z0-9+/]+={0,2})$/.exec(text)?.[1] ?? '';
    return Buffer.from(key, 'base64').length >= MIN_SECRET_BYTES ? text : undefined;
  },
};

const accessToken = matching(/^[!-~]+$/, "one of the ntfy server's access tokens");

const eventKind: ValueKind<InboxKind> = {
  expected: INBOX_KINDS.join(', '),
  read: (text) => INBOX_KINDS.find((kind) => kind === text),
};

const holdTime: ValueKind<number> = {
  expected: 'a time with its unit, from 0s to 1h',
  read(text, directory) {
    const ms = duration().read(text, directory);
    return ms !== undefined && ms <= MAX_HOLD_MS ? ms : undefined;
  },
};

function entrySchema(receiver: (typeof RECEIVERS)[number], directory: string): Schema<NotifyEntry> {
  const field = <T>(kind: ValueKind<T>): Schema<T> => scalar(kind, directory);
  const common = {
    owner: field(name),
    name: z.optional(field(name)),
    node: z.optional(field(name)),
    events: z.optional(nonEmptyListOf(eventKind).schema(directory)),
    labels: z.optional(pairs.schema(directory)),
    details: z._default(field(flag), false),
    buttons: z._default(field(flag), false),
    delay: z._default(field(holdTime), DEFAULT_DELAY_MS),
    afterTyping: z._default(field(holdTime), DEFAULT_AFTER_TYPING_MS),
  };
  if (receiver === 'webhook')
    return z.strictObject({ ...common, webhook: field(webhookUrl), secret: field(secret) });
  if (receiver === 'ntfy')
    return z.strictObject({
      ...common,
      ntfy: field(topicUrl),
      token: z.optional(field(accessToken)),
    });
  return z.strictObject({ ...common, command: z.tuple([program(directory)], processText()) });
}

const COMMON_PROBLEMS: Problems['fields'] = {
  owner: `needs an owner: the name, of ${NAME_RULE}, whose sessions it reports`,
  name: `has a name that is not ${NAME_RULE}`,
  node: `has a node that is not ${NAME_RULE}`,
  events: `has events that are not a list of some of ${eventKind.expected}`,
  labels: `has labels that are not ${pairs.expected}`,
  details: `has details that is not ${flag.expected}`,
  buttons: `has buttons that is not ${flag.expected}`,
  delay: `has a delay that is not ${holdTime.expected}`,
  afterTyping: `has an afterTyping that is not ${holdTime.expected}`,
};

const RECEIVER_PROBLEMS: Record<(typeof RECEIVERS)[number], Problems['fields']> = {
  webhook: {
    webhook: `has a webhook that is not ${webhookUrl.expected}`,
    secret: `needs a secret: ${secret.expected}`,
  },
  ntfy: {
    ntfy: `has an ntfy that is not ${topicUrl.expected}`,
    token: `has a token that is not ${accessToken.expected}`,
  },
  command: {
    command:
      'has a command that is not a list of a program and its arguments, such as [notify-send]',
  },
};

/** Returns the entry, or a description of its problem. */
function readEntry(given: unknown, directory: string): NotifyEntry | string {
  const notAMap = 'must be a map with an owner and one of webhook, ntfy and command';
  if (!isPlainObject(given)) return notAMap;
  // Without its space, "secret:value" is one key, which an error about unknown keys would quote.
  if (Object.keys(given).some((key) => !/^[A-Za-z]{1,16}$/.test(key)))
    return 'has a key that is not a word. Put a space after each colon, and quotes around a URL';
  const [receiver, another] = RECEIVERS.filter((each) => each in given);
  if (!receiver) return 'needs one of webhook, ntfy and command';
  if (another) return `has both ${receiver} and ${another}. Give each an entry of its own`;
  const fields = { ...RECEIVER_PROBLEMS[receiver], ...COMMON_PROBLEMS };
  const problems = { notAMap, fields, incomplete: notAMap };
  return readDefinition(entrySchema(receiver, directory), given, problems);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's message would quote the text.
    return undefined;
  }
}

/** Reads a YAML list, or an environment variable's JSON. */
function readEntries(given: unknown, directory: string): NotifyEntry[] | EntryProblem {
  const list = typeof given === 'string' ? parseJson(given) : given;
  if (!Array.isArray(list))
    return new EntryProblem(
      'must be a list of entries, such as [{ owner: me, command: [notify-send] }]',
    );
  if (list.length > MAX_ENTRIES)
    return new EntryProblem(`has ${list.length} entries, and may have at most ${MAX_ENTRIES}`);
  const entries = new Map<string, NotifyEntry>();
  for (const [index, each] of list.entries()) {
    const entry = readEntry(each, directory);
    if (typeof entry === 'string') return new EntryProblem(`entry ${index + 1} ${entry}`, index);
    const twin = [...entries.keys()].indexOf(entryIdOf(entry));
    if (twin >= 0) {
      const shared = entry.name ? 'name' : 'receiver';
      const problem = `entry ${index + 1} has the owner and the ${shared} of entry ${twin + 1}. Give it a name of its own`;
      return new EntryProblem(problem, index);
    }
    entries.set(entryIdOf(entry), entry);
  }
  return [...entries.values()];
}

export const notifyEntries: ReaderKind<NotifyEntry[]> = { readEntries };
