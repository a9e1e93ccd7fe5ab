// Handlers that read an agent's history: its transcript, its export and its tool calls.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Handlers } from '../../session/handler.js';
import type { AgentSession } from '../agent-session.js';
import { exportEntries } from '../history/export.js';
import { transcriptEntries } from '../history/transcript.js';

const DETAILS_BYTES = 64 << 10;

function checkItem({ stored }: AgentSession, itemId: string): void {
  if (Number(/^item_([1-9]\d*)$/.exec(itemId)?.[1]) <= stored.items.count) return;
  throw new HoldfastError('not_found', `The session has no item ${quote(itemId)}.`);
}

function notKept(itemId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `Nothing is kept of ${itemId}. It is no tool call, has had no input or output, or has given way to newer ones.`,
  );
}

function gapOf({ journal }: AgentSession): number | undefined {
  return journal.firstSeq > 1 ? journal.firstSeq - 1 : undefined;
}

type Names = 'agent.transcript' | 'agent.export' | 'agent.toolDetails' | 'agent.toolResult';

export const HISTORY_HANDLERS: Handlers<Names, AgentSession> = {
  'agent.transcript': {
    reply(session, { before = Infinity, limit }, _, { fit }) {
      const { entries, hasOlder } = transcriptEntries(session.journal, before, limit);
      return fit(Math.max(entries.length, 1), (size) => {
        const page = entries.slice(0, size);
        const more = hasOlder || size < entries.length;
        return {
          events: page.map(({ event }) => event).reverse(),
          olderCursor: more ? String(page.at(-1)?.firstSeq) : undefined,
          lastEventId: session.journal.lastSeq,
          gapThrough: more ? undefined : gapOf(session),
        };
      });
    },
  },

  'agent.export': {
    reply(session, { page: after = 0 }, _, { fit }) {
      const { entries, readTo } = exportEntries(session, after);
      return fit(Math.max(entries.length, 1), (size) => {
        const next = size < entries.length ? (entries[size - 1]?.lastSeq ?? readTo) : readTo;
        return {
          items: entries.slice(0, size).flatMap(({ items }) => items),
          nextPage: next < session.journal.lastSeq ? String(next) : undefined,
          gapThrough: after + 1 < session.journal.firstSeq ? gapOf(session) : undefined,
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
        if (!parts.some(Boolean)) throw notKept(itemId);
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
        // The input is evicted before the output. So if the input is still there, the tool had no
        // output.
        const found =
          items.read(`${itemId}.${part}`, offset, size) ??
          (items.read(`${itemId}.input`, 0, 0) && { data: Buffer.alloc(0), byteLength: 0 });
        if (!found) throw notKept(itemId);
        const start = Math.min(offset, found.byteLength);
        return { ...found, range: { start, end: start + found.data.length } };
      });
    },
  },
};
