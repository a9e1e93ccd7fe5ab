// Decides what a token may call. The rules read the method table, so a new method is guarded by the
// traits in its row.
import type { RawParams } from '../../client/transport.js';
import type { TokenFacts } from '../../protocol/admin-methods.js';
import { because } from '../../protocol/error-causes.js';
import { forbidden } from '../../protocol/errors.js';
import { METHODS, type MethodName } from '../../protocol/methods.js';

/**
 * Returns the params to forward to the supervisor. Throws `forbidden` if the token may not call.
 */
export function authorize(
  { role, sessionId, caller }: TokenFacts,
  method: MethodName,
  params: RawParams,
): RawParams {
  const {
    effect,
    hasSideEffects,
    isReadOnly,
    forApprovers,
    notForSharing,
    beyondSession,
    params: schema,
  } = METHODS[method];
  if (effect === 'admin' && role !== 'admin')
    throw forbidden(`${method} needs a token with the role admin.`, because('role', { role }));
  if (sessionId !== undefined && !('sessionId' in schema.shape && params.sessionId === sessionId)) {
    throw forbidden(
      `This token is a link to the session ${sessionId}, and can only access that session, by its id.`,
      because('link'),
    );
  }
  const isGiven = (param: string): boolean => params[param] !== undefined && params[param] !== null;
  if (sessionId !== undefined && (beyondSession === true || beyondSession?.some(isGiven)))
    throw forbidden(
      `${method} affects other sessions too, and this token is a link to a single session.`,
      because('link'),
    );
  if (role === 'operator' || role === 'admin' || (role === 'approver' && forApprovers))
    return { ...params, caller };
  if ((effect !== 'query' && !isReadOnly?.(params)) || hasSideEffects === true)
    throw forbidden(
      `${method} changes something, and this token's role is ${role}.`,
      because('role', { role }),
    );
  if (notForSharing && sessionId !== undefined)
    throw forbidden(
      `${method} shows more than the session, and this link's role is ${role}.`,
      because('link'),
    );
  const forbiddenParam = hasSideEffects?.find(isGiven);
  if (forbiddenParam)
    throw forbidden(
      `${method}: "${forbiddenParam}" changes something, and this token's role is ${role}.`,
      because('role', { role }),
    );
  // The token is read-only from here on. Its idempotency key is dropped: a wait stores a receipt
  // for each key, and enough of those would evict other callers' receipts.
  return {
    ...params,
    caller,
    idempotencyKey: undefined,
    ...('peek' in schema.shape && { peek: true }),
    // A node that does not know `restricted` rejects the call, so this fails closed.
    ...('restricted' in schema.shape && { restricted: true }),
  };
}
