// What a token may do. It goes by the table of methods, so a new method is guarded by what its row says.
import type { RawParams } from '../../client/transport.js';
import type { TokenFacts } from '../../protocol/admin-methods.js';
import { forbidden } from '../../protocol/errors.js';
import { METHODS, type MethodName } from '../../protocol/methods.js';

/** Gives the params to send on, or throws. */
export function authorize(
  { role, sessionId, caller }: TokenFacts,
  method: MethodName,
  params: RawParams,
): RawParams {
  const {
    effect,
    hasSideEffects: meddles,
    isReadOnly: onlyLooks,
    forApprovers,
    notForSharing,
    beyondSession,
    params: schema,
  } = METHODS[method];
  if (effect === 'admin' && role !== 'admin')
    throw forbidden(`${method} needs a token with the role admin.`);
  if (sessionId !== undefined && !('sessionId' in schema.shape && params.sessionId === sessionId)) {
    throw forbidden(
      `This token is a link to the session ${sessionId}, and reaches only that, by its id.`,
    );
  }
  if (sessionId !== undefined && beyondSession)
    throw forbidden(`${method} affects other sessions too, and this token is a link to one.`);
  if (role === 'operator' || role === 'admin' || (role === 'approver' && forApprovers))
    return { ...params, caller };
  if ((effect !== 'query' && !onlyLooks?.(params)) || meddles === true)
    throw forbidden(`${method} changes something, and this token's role is ${role}.`);
  if (notForSharing && sessionId !== undefined)
    throw forbidden(`${method} shows more than the session, and this link's role is ${role}.`);
  const meddling = meddles?.find((param) => params[param] !== undefined && params[param] !== null);
  if (meddling)
    throw forbidden(
      `${method}: "${meddling}" changes something, and this token's role is ${role}.`,
    );
  // A wait's key is stored, where enough of them would push out the receipts of others.
  return {
    ...params,
    caller,
    idempotencyKey: undefined,
    ...('peek' in schema.shape && { peek: true }),
    // A node that is too old to know this param refuses the call, and so shows nothing.
    ...('restricted' in schema.shape && { restricted: true }),
  };
}
