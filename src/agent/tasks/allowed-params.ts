// Denies by default what an agent sends on its tools socket: only methods with `agentParams`
// in the method table pass, and only with the params listed there.
import { isPlainObject } from '../../protocol/codec.js';
import { forbidden, HoldfastError, quote } from '../../protocol/errors.js';
import { isMethod, METHODS } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import { newId } from '../../system/new-id.js';

/** Returns the params to pass on, with the agent as caller and an idempotency key scoped to that agent. */
export function allowedParams(
  callerId: string,
  method: string,
  rawParams: unknown,
): Record<string, unknown> {
  // The SDK uploads a long prompt as a blob, which agents may not do.
  if (method === 'blob.put' || typeof Object(rawParams).text === 'object')
    throw new HoldfastError(
      'payload_too_large',
      'The prompt is too long. Put it in a file, and refer to that file in the prompt.',
    );
  const allowed = isMethod(method) ? METHODS[method].agentParams : undefined;
  if (!allowed) throw forbidden(`An agent may not call ${quote(method)}.`);
  // Labels are dropped, since other clients give some of them a meaning.
  const {
    idempotencyKey,
    requestId: _,
    labels: __,
    caller: ___,
    ...params
  } = isPlainObject(rawParams) ? rawParams : {};
  // `inherit` is a param of the tools socket only, so the method table does not list it.
  const implicitParam = method === 'terminal.start' ? 'inherit' : 'sessionId';
  const unlisted = Object.keys(params).find(
    (name) => name !== implicitParam && !allowed.includes(name),
  );
  if (unlisted) throw forbidden(`An agent may not pass ${quote(unlisted)} to ${method}.`);
  return {
    ...params,
    idempotencyKey: hashOf(`${callerId} ${String(idempotencyKey ?? newId('key'))}`),
    caller: { kind: 'agent', id: callerId },
  };
}
