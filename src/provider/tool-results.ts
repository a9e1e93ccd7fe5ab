// The provider's `toolResults` member, for the front end's outputs panel. Each stored tool output
// is an artifact.
import type { Content } from '../protocol/agent-conversation.js';
import { quote } from '../protocol/errors.js';
import type { SessionEvent } from '../protocol/session.js';
import type { ProviderCalls, Paging, RequestOptions } from './calls.js';
import { ignoreNotFound, providerError } from './errors.js';
import { readItem } from './items.js';
import { UNREPORTED } from './unreported.js';

/** The most events that one `agent.transcript` call returns. */
const SCAN_EVENTS = 1000;
const MAX_PAGE = 100;

/**
 * Holdfast stores no digests, and a listing must not download every output, so only small outputs
 * get one.
 */
const MAX_DIGESTED_BYTES = 64 << 10;

/** An event holds the first 2,048 bytes of an output, minus any character that would be split. */
const FULL_PREVIEW_BYTES = 2048 - 3;

export interface Artifact {
  object: 'agent.artifact';
  /** The id of the item that produced the output. */
  id: string;
  session_id: string;
  result_id: string;
  revision: string;
  /** `?` for an output over 64 KiB, or in a page that is not a secure context. */
  sha256: string;
  stream_role: 'stdout';
  byte_length: number;
  media_type: string;
  availability: 'available' | 'unavailable';
  created_at: number;
}

export interface ToolResult {
  id: string;
  session_id: string;
  turn_id: string;
  item_id: string;
  projection_revision: number;
  execution_status: 'success' | 'error' | 'cancelled' | 'not_started';
  capture_status: 'complete' | 'partial' | null;
  capture_scope: 'tool_native';
  delivery_status: 'committed';
  upstream_truncated: null;
  /** Empty in an event. `getResult` lists them. */
  artifacts: Artifact[];
}

type Readable<Body> = Body & { access: { can_read_content: boolean } };
type ReadableArtifact = Readable<{ artifact: Artifact }>;

export interface ToolResultsMember {
  /** True in a browser. */
  readonly canDownload: boolean;
  /** Reads the whole output, unless `offset` or `length` limits it. */
  read(
    id: string,
    itemId: string,
    options: RequestOptions & { offset?: number; length?: number },
  ): Promise<Uint8Array>;
  getResult(
    id: string,
    itemId: string,
    options: RequestOptions,
  ): Promise<Readable<{ result: ToolResult }>>;
  /** Newest first. */
  listArtifacts(
    id: string,
    options: RequestOptions & Paging,
  ): Promise<{ data: ReadableArtifact[]; nextCursor: string | null; hasMore: boolean }>;
  getArtifact(id: string, artifactId: string, options: RequestOptions): Promise<ReadableArtifact>;
  readRange(
    artifact: Pick<Artifact, 'id' | 'session_id'>,
    offset: number,
    length: number,
    options: RequestOptions,
  ): Promise<Uint8Array>;
  downloadArtifact(
    artifact: Pick<Artifact, 'id' | 'session_id' | 'media_type'>,
    options: RequestOptions,
  ): Promise<void>;
}

type OutputEvent = Extract<SessionEvent, { type: 'tool_completed' | 'assistant_content' }>;
type Output = Pick<Content, 'itemId' | 'mimeType'>;

/** The part of the DOM's `document` used here. This code is compiled without the DOM's types. */
interface DownloadDocument {
  createElement(tag: 'a'): { href: string; download: string; click(): void };
}

async function sha256Of(bytes: Uint8Array): Promise<string> {
  // `crypto.subtle` exists only in a secure context.
  if (!crypto.subtle) return UNREPORTED;
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', new Uint8Array(bytes)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export function fillsPreview(preview: string): boolean {
  return new TextEncoder().encode(preview).length >= FULL_PREVIEW_BYTES;
}

export function resultOf(event: OutputEvent): ToolResult {
  const { itemId } = event.data;
  const tool = event.type === 'tool_completed' ? event.data : undefined;
  const statuses = [
    [tool?.deniedBy, 'not_started'],
    [tool?.cancelled, 'cancelled'],
    [tool?.failed || tool?.exitCode, 'error'],
  ] as const;
  return {
    id: itemId,
    session_id: event.sessionId,
    turn_id: event.turnId ?? '',
    item_id: itemId,
    projection_revision: 1,
    execution_status: statuses.find(([applies]) => applies)?.[1] ?? 'success',
    capture_status:
      outputsOf(event).length === 0 ? null : tool?.unknownOutcome ? 'partial' : 'complete',
    capture_scope: 'tool_native',
    delivery_status: 'committed',
    upstream_truncated: null,
    artifacts: [],
  };
}

export function outputsOf({ type, data }: OutputEvent): Output[] {
  const contents = type === 'tool_completed' ? (data.contents ?? []) : [data];
  const printed = type === 'tool_completed' && data.preview ? [{ itemId: data.itemId }] : [];
  return [...printed, ...contents.filter((each) => each.type !== 'link')];
}

export function toolResultsMember(calls: ProviderCalls): ToolResultsMember {
  const { call } = calls;
  const access = { can_read_content: true };
  const document: DownloadDocument | undefined = Reflect.get(globalThis, 'document');

  async function* newestFirst(
    sessionId: string,
    options: RequestOptions,
    before?: string,
  ): AsyncGenerator<OutputEvent> {
    do {
      const params = { sessionId, before, limit: SCAN_EVENTS };
      const { events, olderCursor } = await call('agent.transcript', params, options);
      for (const event of events.reverse())
        if (event.type === 'tool_completed' || event.type === 'assistant_content') yield event;
      before = olderCursor;
    } while (before);
  }

  async function artifactOf(
    { sessionId, at, data }: OutputEvent,
    { itemId, mimeType = 'text/plain' }: Output,
    options: RequestOptions,
  ): Promise<Artifact> {
    const params = { sessionId, itemId, maxBytes: MAX_DIGESTED_BYTES };
    const stored = await call('agent.toolResult', params, options).catch(ignoreNotFound);
    const byteLength = stored?.byteLength ?? 0;
    return {
      object: 'agent.artifact',
      id: itemId,
      session_id: sessionId,
      result_id: data.itemId,
      revision: String(byteLength),
      sha256: stored?.data.length === byteLength ? await sha256Of(stored.data) : UNREPORTED,
      stream_role: 'stdout',
      byte_length: byteLength,
      media_type: mimeType,
      availability: stored ? 'available' : 'unavailable',
      created_at: at,
    };
  }

  const artifactsOf = (event: OutputEvent, options: RequestOptions): Promise<Artifact[]> =>
    Promise.all(outputsOf(event).map((output) => artifactOf(event, output, options)));

  return {
    canDownload: document !== undefined,
    read: (sessionId, itemId, options) => readItem(calls, { sessionId, itemId }, options),
    async getResult(sessionId, itemId, options) {
      for await (const event of newestFirst(sessionId, options)) {
        if (event.data.itemId !== itemId) continue;
        const artifacts = await artifactsOf(event, options);
        return { result: { ...resultOf(event), artifacts }, access };
      }
      throw providerError('not_found', `The session has no finished tool call ${quote(itemId)}.`);
    },
    async listArtifacts(sessionId, options) {
      const limit = Math.min(options.limit ?? MAX_PAGE, MAX_PAGE);
      const data: ReadableArtifact[] = [];
      for await (const event of newestFirst(sessionId, options, options.cursor ?? undefined)) {
        if (data.length >= limit && outputsOf(event).length > 0)
          return { data, nextCursor: String(event.seq + 1), hasMore: true };
        for (const artifact of await artifactsOf(event, options)) data.push({ artifact, access });
      }
      return { data, nextCursor: null, hasMore: false };
    },
    async getArtifact(sessionId, artifactId, options) {
      for await (const event of newestFirst(sessionId, options)) {
        const output = outputsOf(event).find(({ itemId }) => itemId === artifactId);
        if (output) return { artifact: await artifactOf(event, output, options), access };
      }
      throw providerError('not_found', `The session has no output ${quote(artifactId)}.`);
    },
    readRange: ({ session_id: sessionId, id: itemId }, offset, length, options) =>
      readItem(calls, { sessionId, itemId }, { ...options, offset, length }),
    async downloadArtifact({ session_id: sessionId, id: itemId, media_type }, options) {
      if (!document)
        throw providerError('unsupported', 'Only a web page can download. Use readRange.');
      const bytes = await readItem(calls, { sessionId, itemId }, options);
      const link = document.createElement('a');
      // Never the agent's own media type, which could make the blob a page of this origin.
      link.href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
      const extension = /^(?:image|audio)\/(\w+)$/.exec(media_type)?.[1];
      link.download = `${itemId}.${extension ?? (media_type.startsWith('text/') ? 'txt' : 'bin')}`;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href));
    },
  };
}
