// Handlers that read an agent's history: its transcript, its export and its tool calls.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { ItemFiles } from '../../store/item-files.js';
import type { AgentHost } from '../agent-host.js';
import type { StoreView } from '../core/store.js';
import { exportEntries } from '../history/export.js';
import { transcriptEntries } from '../history/transcript.js';
import type { HandlerGroup } from './deps.js';

interface Deps {
  readonly store: Pick<StoreView, 'state' | 'journal'>;
  readonly items: Pick<ItemFiles, 'head' | 'read'>;
  readonly host: Pick<AgentHost, 'settings'>;
}

const DETAILS_BYTES = 64 << 10;

function checkItem({ store }: Deps, itemId: string): void {
  if (Number(/^item_([1-9]\d*)$/.exec(itemId)?.[1]) <= store.state.items.count) return;
  throw new HoldfastError(
    'not_found',
    `The session has no item ${quote(itemId)}.`,
    because('no_such_object', { kind: 'item' }),
  );
}

function notStored(itemId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `No data is stored for ${itemId}: it is not a tool call, had no input or output, or was evicted by newer ones.`,
    because('no_such_object', { kind: 'item' }),
  );
}

/** The `seq` of the last event that has been evicted, if any. */
function gapOf({ store: { journal } }: Deps): number | undefined {
  return journal.firstSeq > 1 ? journal.firstSeq - 1 : undefined;
}

export const HISTORY_HANDLERS = {
  'agent.transcript': {
    reply(session, { before = Infinity, limit }, _, { fit }) {
      const { entries, hasOlder } = transcriptEntries(session.store.journal, before, limit);
      return fit(Math.max(entries.length, 1), (size) => {
        const page = entries.slice(0, size);
        const more = hasOlder || size < entries.length;
        return {
          events: page.map(({ event }) => event).reverse(),
          olderCursor: more ? String(page.at(-1)?.firstSeq) : undefined,
          lastEventId: session.store.journal.lastSeq,
          gapThrough: more ? undefined : gapOf(session),
        };
      });
    },
  },

  'agent.export': {
    reply(session, { page: after = 0 }, _, { fit }) {
      const { entries, readTo } = exportEntries(session.store.journal, session.items, after);
      return fit(Math.max(entries.length, 1), (size) => {
        const next = size < entries.length ? (entries[size - 1]?.lastSeq ?? readTo) : readTo;
        return {
          items: entries.slice(0, size).flatMap(({ items }) => items),
          nextPage: next < session.store.journal.lastSeq ? String(next) : undefined,
          gapThrough: after + 1 < session.store.journal.firstSeq ? gapOf(session) : undefined,
        };
      });
    },
  },

  'agent.toolDetails': {
    reply(session, { itemId }, _, { fit }) {
      checkItem(session, itemId);
      return fit(DETAILS_BYTES, (size) => {
        const parts = ['input', 'output', 'diff', 'plan'].map((part) =>
          session.items.head(`${itemId}.${part}`, size),
        );
        const [input, output, diff, plan] = parts;
        if (!parts.some(Boolean)) throw notStored(itemId);
        const truncated = parts.some((part) => part && part.byteLength > size);
        return {
          input: input?.text ?? '',
          output: output?.text ?? '',
          diff: diff?.text,
          plan: plan?.text,
          truncated,
          outputBytes: output?.byteLength ?? 0,
        };
      });
    },
  },

  'agent.toolResult': {
    reply(session, { itemId, part, offset, maxBytes = Infinity }, _, { fit }) {
      checkItem(session, itemId);
      return fit(Math.min(maxBytes, session.host.settings['limits.read']), (size) => {
        const { items } = session;
        // The input is evicted before the output. So if the input is still
        // there, the tool had no output.
        const found =
          items.read(`${itemId}.${part}`, offset, size) ??
          (items.read(`${itemId}.input`, 0, 0) && { data: Buffer.alloc(0), byteLength: 0 });
        if (!found) throw notStored(itemId);
        const start = Math.min(offset, found.byteLength);
        return { ...found, range: { start, end: start + found.data.length } };
      });
    },
  },
} satisfies HandlerGroup<Deps>;
