// What the provider's members have in common: their last argument, and how they call.
import type { Client } from '../client/client.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { Operation } from '../protocol/session.js';

export interface RequestOptions {
  /** Names the person who calls. Through a gateway the token does. */
  clientId: string;
  signal?: AbortSignal;
}

export interface CommandOptions extends RequestOptions {
  idempotencyKey: string;
}

/** `sessionId` is empty for a workspace's. */
export type ProviderOperation = Omit<Operation, 'type'> & {
  type: Operation['type'] | 'publish_extension' | 'save_extension_settings' | 'register_workspace';
  sessionId: string;
  replayed: boolean;
};

export type Query = (
  id: string,
  operationId: string,
  options: RequestOptions,
) => Promise<ProviderOperation>;

export interface Page<Item> {
  data: Item[];
  nextCursor?: string;
}

export type Paging = { cursor?: string | null; limit?: number };

/** A method's params, less those that the provider fills in. */
export type Own<Name extends MethodName, Also extends string = 'sessionId'> = Omit<
  Params<Name>,
  'idempotencyKey' | 'caller' | 'requestId' | Also
>;

export interface Calls {
  call<Name extends MethodName>(
    method: Name,
    params: Params<Name>,
    options: RequestOptions & { idempotencyKey?: string },
  ): Promise<Result<Name>>;
  query(
    sessionId: string,
    operationId: string,
    options: RequestOptions,
    replayed?: boolean,
  ): Promise<ProviderOperation>;
}

export function callsOn(client: Client): Calls {
  const call: Calls['call'] = (method, params, { clientId, signal, idempotencyKey }) => {
    const caller = clientId ? { kind: 'human', id: clientId } : undefined;
    return client.call(method, { ...params, caller, idempotencyKey }, { signal });
  };
  return {
    call,
    query: async (sessionId, operationId, options, replayed = false) => ({
      ...(await call('session.operation', { sessionId, operationId }, options)).operation,
      sessionId,
      replayed,
    }),
  };
}

/** For a change that is over when its call is answered. */
export function completed(
  type: ProviderOperation['type'],
  { operationId, replayed = false }: { operationId: string; replayed?: boolean },
): ProviderOperation {
  return { operationId, sessionId: '', type, status: 'completed', replayed };
}

export async function bytesOf(given: Blob | Uint8Array): Promise<Uint8Array> {
  return given instanceof Uint8Array ? given : new Uint8Array(await given.arrayBuffer());
}
