// Converts Holdfast's operations to the shapes that the front end polls. The front end checks that
// each has the type and session that it asked for.
import type { Operation } from '../protocol/session.js';
import type { ProviderCalls, RequestOptions } from './calls.js';
import { providerError } from './errors.js';

export type ProviderOperation<Type extends string = CommandType> = Omit<Operation, 'type'> & {
  type: Type;
  /** Empty for a workspace's operation. */
  sessionId: string;
  replayed: boolean;
  /** The front end's terms for "stored" and "acted on". */
  admissionStage: 'java_durable' | 'harness_confirmed';
  deliveryState: 'pending' | 'confirmed';
};

const COMMAND_TYPES = ['cancel', 'close', 'archive', 'delete'] as const;
type CommandType = (typeof COMMAND_TYPES)[number];

export type Compression = Omit<ProviderOperation<'context_compression'>, 'status'> & {
  status: Exclude<Operation['status'], 'cancelled'>;
  expectedCompactionRevision: number;
  outcome?: 'compressed';
};

export type Query<Found = ProviderOperation> = (
  id: string,
  operationId: string,
  options: RequestOptions,
) => Promise<Found>;

export function operationAs<Type extends string>(
  type: Type,
  operation: Omit<Operation, 'type'>,
  sessionId: string,
  replayed = false,
): ProviderOperation<Type> {
  const pending = operation.status === 'pending';
  return {
    ...operation,
    type,
    sessionId,
    replayed,
    admissionStage: pending ? 'java_durable' : 'harness_confirmed',
    deliveryState: pending ? 'pending' : 'confirmed',
  };
}

/** The operation for a change that has already finished when its call returns. */
export function completed<Type extends string>(
  type: Type,
  { operationId, replayed }: { operationId: string; replayed?: boolean },
): ProviderOperation<Type> {
  return operationAs(type, { operationId, status: 'completed' }, '', replayed);
}

export async function queryCommand(
  { query }: ProviderCalls,
  [sessionId, operationId, options]: Parameters<Query>,
  replayed?: boolean,
): Promise<ProviderOperation> {
  const operation = await query(sessionId, operationId, options);
  const type = COMMAND_TYPES.find((each) => each === operation.type);
  if (type) return operationAs(type, operation, sessionId, replayed);
  throw providerError(
    'not_found',
    `That operation is a ${operation.type}. Query it through the member that started it.`,
  );
}

export async function queryCompression(
  { call, query }: ProviderCalls,
  [sessionId, operationId, options]: Parameters<Query>,
  replayed?: boolean,
): Promise<Compression> {
  // The session is read first: if the operation is still running afterwards, this is the revision
  // at which it began.
  const { session } = await call('session.get', { sessionId }, options);
  const operation = await query(sessionId, operationId, options);
  const { status, compactionRevision } = operation;
  const revision =
    compactionRevision ?? (session.kind === 'agent' ? session.compactionRevision : 0);
  return {
    ...operationAs('context_compression', operation, sessionId, replayed),
    status: status === 'cancelled' ? 'failed' : status,
    expectedCompactionRevision: revision - (status === 'completed' ? 1 : 0),
    outcome: status === 'completed' ? 'compressed' : undefined,
  };
}
