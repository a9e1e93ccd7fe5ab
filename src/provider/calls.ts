// What the provider's members share: the types of their options, and the way they call the SDK.
import type { Client } from '../client/client.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { Operation } from '../protocol/session.js';
import { frontEndError, type ErrorClass } from './errors.js';

export interface RequestOptions {
  /** Identifies the person who calls. Through a gateway, the token does that instead. */
  clientId?: string;
  signal?: AbortSignal;
}

export interface CommandOptions extends RequestOptions {
  idempotencyKey: string;
}

export interface Page<Item> {
  data: Item[];
  nextCursor?: string;
}

export type Paging = { cursor?: string | null; limit?: number };

/** A method's params, without those that the provider fills in. */
export type CallerParams<Name extends MethodName, Also extends string = 'sessionId'> = Omit<
  Params<Name>,
  'idempotencyKey' | 'caller' | 'requestId' | Also
>;

export interface ProviderCalls {
  call<Name extends MethodName>(
    method: Name,
    params: Params<Name>,
    options: RequestOptions & { idempotencyKey?: string },
  ): Promise<Result<Name>>;
  /** Converts one of the provider's own errors as if `method` had failed with it. */
  asFailureOf(method: MethodName, error: Error): unknown;
  /** Returns an operation's current state. */
  query(sessionId: string, operationId: string, options: RequestOptions): Promise<Operation>;
}

export function createCalls(client: Pick<Client, 'call'>, errorClass?: ErrorClass): ProviderCalls {
  const call: ProviderCalls['call'] = (method, params, { clientId, signal, idempotencyKey }) => {
    const caller = clientId ? { kind: 'human', id: clientId } : undefined;
    return client
      .call(method, { ...params, caller, idempotencyKey }, { signal })
      .catch((error: unknown) => Promise.reject(frontEndError(error, method, errorClass)));
  };
  return {
    call,
    asFailureOf: (method, error) => frontEndError(error, method, errorClass),
    query: async (sessionId, operationId, options) =>
      (await call('session.operation', { sessionId, operationId }, options)).operation,
  };
}

export async function bytesOf(given: Blob | Uint8Array): Promise<Uint8Array> {
  return given instanceof Uint8Array ? given : new Uint8Array(await given.arrayBuffer());
}
