// MCP over stdin and stdout, with one line for each message or batch. The MCP SDK's own stdio
// transport does not accept batches.
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  ErrorCode,
  isJSONRPCRequest,
  JSONRPCMessageSchema,
  type JSONRPCMessage,
  type RequestId,
} from '@modelcontextprotocol/sdk/types.js';
import { respondedId, cancelledId, MAX_BATCH } from './json-rpc.js';

const MAX_LINE_BYTES = 10 << 20;
const LF = 0x0a;

/** A batch's responses are sent as one array, once none of its requests is open. */
interface Batch {
  open: Set<RequestId>;
  responses: object[];
}

function errorResponse(code: ErrorCode, message: string): object {
  return { jsonrpc: '2.0', id: null, error: { code, message } };
}

const NOT_A_MESSAGE = errorResponse(ErrorCode.InvalidRequest, 'That is not a JSON-RPC message.');

export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  #pieces: Buffer[] = [];
  #bytes = 0;
  readonly #batches = new Map<RequestId, Batch>();

  async start(): Promise<void> {
    process.stdin.on('data', this.#onData);
  }

  async close(): Promise<void> {
    process.stdin.off('data', this.#onData).pause();
    this.onclose?.();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#settle(respondedId(message), message)) this.#write(message);
  }

  #write(value: object): void {
    process.stdout.write(`${JSON.stringify(value)}\n`);
  }

  readonly #onData = (chunk: Buffer): void => {
    for (let start = 0; start < chunk.length;) {
      const lineEnd = chunk.indexOf(LF, start);
      const piece = chunk.subarray(start, lineEnd < 0 ? undefined : lineEnd);
      if ((this.#bytes += piece.length) <= MAX_LINE_BYTES) this.#pieces.push(piece);
      if (lineEnd < 0) return;
      const line = Buffer.concat(this.#pieces.splice(0)).toString();
      if (this.#bytes > MAX_LINE_BYTES)
        this.#write(errorResponse(ErrorCode.InvalidRequest, 'The message is over 10 MiB.'));
      else if (line.trim()) this.#receiveLine(line);
      this.#bytes = 0;
      start = lineEnd + 1;
    }
  };

  #receiveLine(line: string): void {
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      return this.#write(errorResponse(ErrorCode.ParseError, 'The line is not JSON.'));
    }
    if (Array.isArray(value)) return this.#receiveBatch(value);
    const { data } = JSONRPCMessageSchema.safeParse(value);
    if (data) this.#receive(data);
    else this.#write(NOT_A_MESSAGE);
  }

  #receiveBatch(values: unknown[]): void {
    if (values.length === 0 || values.length > MAX_BATCH)
      return this.#write(
        errorResponse(ErrorCode.InvalidRequest, `A batch has 1 to ${MAX_BATCH} messages.`),
      );
    const messages = values.flatMap((each) => JSONRPCMessageSchema.safeParse(each).data ?? []);
    const batch = {
      open: new Set(messages.filter(isJSONRPCRequest).map(({ id }) => id)),
      responses: values.slice(messages.length).map(() => NOT_A_MESSAGE),
    };
    for (const id of batch.open) this.#batches.set(id, batch);
    this.#flush(batch);
    for (const message of messages) this.#receive(message);
  }

  #receive(message: JSONRPCMessage): void {
    this.#settle(cancelledId(message));
    this.onmessage?.(message);
  }

  /** Closes a request of a batch. Returns false if `id` is not an open request of any batch. */
  #settle(id: RequestId | undefined, response?: object): boolean {
    const batch = id === undefined ? undefined : this.#batches.get(id);
    if (id === undefined || !batch) return false;
    this.#batches.delete(id);
    batch.open.delete(id);
    if (response) batch.responses.push(response);
    this.#flush(batch);
    return true;
  }

  #flush({ open, responses }: Batch): void {
    if (open.size === 0 && responses.length > 0) this.#write(responses);
  }
}
