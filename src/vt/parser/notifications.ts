// Decodes the desktop notifications that programs send: iTerm2's OSC 9, kitty's OSC 99 and rxvt's
// OSC 777.

export interface ProgramNotification {
  source: 'bell' | 'osc9' | 'osc99' | 'osc777';
  title?: string;
  text: string;
}

export const BELL: ProgramNotification = { source: 'bell', text: '' };

const MAX_TITLE_LENGTH = 256;
const MAX_TEXT_LENGTH = 1024;

/** Limits on kitty's unfinished notifications: how many, and the characters kept of each part. */
const MAX_UNFINISHED = 8;
const MAX_PART_LENGTH = 8192;

/** ConEmu's commands share OSC 9, and begin with their number. 4 is a progress bar. */
const CONEMU_COMMAND = /^(?:[1-9]|1[0-2])(?:;|$)/;

/** Consecutive chunks of one encoding are joined, because base64 may be cut anywhere. */
type Chunks = { base64: boolean; payload: string }[];

/** One line, with no control characters and none that reorder text. */
export function oneLine(text: string, maxLength: number): string {
  return text
    .replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]+/gu, ' ')
    .trim()
    .slice(0, maxLength)
    .replace(/\p{Surrogate}$/u, '');
}

/** A notification that has only a title or only a body is reported as just text. */
function notification(
  source: ProgramNotification['source'],
  title: string,
  body: string,
): ProgramNotification | undefined {
  const [heading, text] = [oneLine(title, MAX_TEXT_LENGTH), oneLine(body, MAX_TEXT_LENGTH)];
  if (heading && text) return { source, title: oneLine(heading, MAX_TITLE_LENGTH), text };
  return heading || text ? { source, text: heading || text } : undefined;
}

function decodeChunks(chunks: Chunks): string {
  const bytes = chunks.flatMap(({ base64, payload }) =>
    // Chunks that were encoded one by one each end in their own padding.
    base64 ? payload.split(/=+/).map((each) => Buffer.from(each, 'base64')) : Buffer.from(payload),
  );
  return Buffer.concat(bytes).toString();
}

function appendChunk(chunks: Chunks, base64: boolean, payload: string): void {
  const room = chunks.reduce((left, each) => left - each.payload.length, MAX_PART_LENGTH);
  const [last, kept] = [chunks.at(-1), payload.slice(0, room)];
  if (last?.base64 === base64) last.payload += kept;
  else if (kept) chunks.push({ base64, payload: kept });
}

function splitOnce(text: string, separator: string): [string, string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

export class NotificationDecoder {
  /** By kitty's notification id, oldest first. */
  readonly #unfinished = new Map<string, { title: Chunks; body: Chunks }>();

  /** Takes the body of an OSC, and returns the notification that it completes, if any. */
  decode(osc: string): ProgramNotification | undefined {
    if (osc.startsWith('9;'))
      return CONEMU_COMMAND.test(osc.slice(2)) ? undefined : notification('osc9', '', osc.slice(2));
    if (osc.startsWith('777;notify;'))
      return notification('osc777', ...splitOnce(osc.slice('777;notify;'.length), ';'));
    return osc.startsWith('99;') ? this.#decodeKitty(...splitOnce(osc.slice(3), ';')) : undefined;
  }

  #decodeKitty(metadata: string, payload: string): ProgramNotification | undefined {
    const keys = new Map(metadata.split(':').map((pair) => splitOnce(pair, '=')));
    const [id, type] = [keys.get('i') ?? '', keys.get('p') ?? 'title'];
    // These are requests about notifications, and not parts of one.
    if (type === '?' || type === 'alive' || type === 'close') return undefined;
    const parts = this.#unfinished.get(id) ?? { title: [], body: [] };
    this.#unfinished.delete(id);
    if (type === 'title' || type === 'body')
      appendChunk(parts[type], keys.get('e') === '1', payload);
    if (keys.get('d') !== '0')
      return notification('osc99', decodeChunks(parts.title), decodeChunks(parts.body));
    this.#unfinished.set(id, parts);
    const [oldest = ''] = this.#unfinished.keys();
    if (this.#unfinished.size > MAX_UNFINISHED) this.#unfinished.delete(oldest);
    return undefined;
  }
}
