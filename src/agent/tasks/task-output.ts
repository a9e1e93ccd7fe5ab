// Reads a task's output and events, for `task.get` and `task.events`.
import type { Parsed, Result } from '../../protocol/methods.js';
import type { TaskEvent } from '../../protocol/tooling-methods.js';
import type { Session } from '../../session/session.js';
import { tailOf } from '../../system/truncate-text.js';
import type { Family } from '../agent-host.js';

const TAIL_LINES = 200;
const TAIL_LENGTH = 16 << 10;
const PAGE_BYTES = 64 << 10;

type TaskCaller = Pick<Family, 'call'>;

const FINAL_EVENTS = ['exited', 'lost', 'closed'];

/** Reads with `peek`, so that the agent's own read cursor does not move. */
function read(
  family: TaskCaller,
  child: Session,
  more: Partial<Parsed<'terminal.read'>>,
): Promise<Result<'terminal.read'>> {
  const params = {
    sessionId: child.store.id,
    cursor: 0,
    format: 'text',
    stream: 'stdout',
    waitMs: 0,
    peek: true,
    ...more,
  } as const;
  return family.call(child, { method: 'terminal.read', params });
}

/** The end of a terminal's output, or of a child agent's latest answer. */
export async function taskOutput(family: TaskCaller, child: Session): Promise<string> {
  if (child.store.description.kind === 'agent') {
    const params = { sessionId: child.store.id, timeoutMs: 0 };
    return tailOf((await family.call(child, { method: 'agent.wait', params })).text, TAIL_LENGTH);
  }
  const { text = '', partial = '' } = await read(family, child, { tailLines: TAIL_LINES });
  return tailOf(text + partial, TAIL_LENGTH);
}

interface TaskEventPage {
  /** Each event, with the cursor just after it. */
  entries: { event: TaskEvent; cursor: string }[];
  cursor: string;
  hasMore: boolean;
}

/**
 * A cursor is `<event seq>.<output offset>`. A terminal's exit event
 * comes after the last of its output.
 */
export async function taskEvents(
  family: TaskCaller,
  child: Session,
  { after = '0.0', limit }: Parsed<'task.events'>,
  monitorId?: string,
): Promise<TaskEventPage> {
  let [seq = 0, offset = 0] = after.split('.').map(Number);
  const entries: TaskEventPage['entries'] = [];
  const add = (event: TaskEvent): number => entries.push({ event, cursor: `${seq}.${offset}` });
  const hasOutput = child.store.description.kind === 'terminal' && monitorId === undefined;
  let moreOutput = false;
  let outputRead = !hasOutput;
  const addOutput = async (): Promise<void> => {
    outputRead = true;
    const {
      text = '',
      partial = '',
      range,
      session,
    } = await read(family, child, { cursor: offset, maxBytes: PAGE_BYTES });
    // A finished terminal's last line may have no newline.
    const isFinalLine =
      child.store.finished && range.end + PAGE_BYTES > session.cursor && partial !== '';
    const end = isFinalLine ? session.cursor : range.end;
    moreOutput = end > offset && end < session.cursor && !partial;
    offset = end;
    if (text || isFinalLine)
      add({
        type: 'output',
        data: { text: isFinalLine ? text + partial : text, range: { start: range.start, end } },
      });
  };

  const events = child.store.healthy ? child.store.journal.readEvents(seq, limit) : [];
  for (const { type, at, data, ...event } of events) {
    if (!outputRead && FINAL_EVENTS.includes(type)) await addOutput();
    if (moreOutput || entries.length >= limit) break;
    seq = event.seq;
    if (monitorId === undefined || (type === 'monitor' && Object(data).monitorId === monitorId))
      add({ type, at, data });
  }
  const moreEvents = child.store.healthy && seq < child.store.journal.lastSeq;
  if (!outputRead && !moreEvents && entries.length < limit) await addOutput();
  return { entries, cursor: `${seq}.${offset}`, hasMore: moreEvents || moreOutput || !outputRead };
}
