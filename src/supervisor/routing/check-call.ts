// Parses a request, and checks it against the node's limits and its deadline, before it has any
// effect.
import type { IncomingRequest } from '../../bus/commands.js';
import { parseDeadline, requireInTime, type Deadline } from '../../bus/deadline.js';
import type { SettingKey, Settings } from '../../config/settings.js';
import { DEFAULT_TIMEOUT_MS } from '../../protocol/defaults.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, type ErrorCode } from '../../protocol/errors.js';
import { hasSideEffects, isAdminCall, type Call } from '../../protocol/methods.js';
import { parseCall } from '../../protocol/parse-call.js';
import { subjects } from '../../protocol/subjects.js';
import type { CreationKey } from '../../store/description.js';
import { fingerprintOf } from '../../store/fingerprint.js';
import { hashOf } from '../../system/hash.js';

type Limit = Exclude<SettingKey & `limits.${string}`, 'limits.agentProcesses'>;

/** The setting that limits a param's value, by the param's name. */
const VALUE_LIMITS: Record<string, Limit> = {
  rows: 'limits.terminalSize',
  cols: 'limits.terminalSize',
  timeoutMs: 'limits.wait',
  waitMs: 'limits.wait',
};

/** The setting that limits a param's size in bytes, by the param's name. */
const SIZE_LIMITS: Record<string, Limit> = {
  text: 'limits.write',
  paste: 'limits.write',
  data: 'limits.write',
  keys: 'limits.write',
  controls: 'limits.write',
  command: 'limits.command',
  argv: 'limits.command',
  env: 'limits.command',
  callerEnv: 'limits.command',
};

function byteSize(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return Buffer.byteLength(value);
  const parts = Array.isArray(value) ? value : Object.entries(value ?? {}).flat();
  return parts.reduce((sum: number, part) => sum + byteSize(part), 0);
}

/**
 * Returns the call's deadline, and throws if it has passed. A call without side effects has none.
 */
export function checkDeadline(
  request: IncomingRequest,
  call: Call,
  instance: string,
): Deadline | undefined {
  const header = request.deadline;
  const parsed = header === undefined ? undefined : parseDeadline(header, instance);
  const deadline = parsed && hasSideEffects(call) ? parsed : undefined;
  requireInTime(deadline);
  return deadline;
}

/** `sessionId` is set for a request that arrived on that session's own subject. */
export function checkCall(
  request: Omit<IncomingRequest, 'replyTo'>,
  settings: Settings,
  sessionId?: string,
): Call {
  const call = parseCall(request.method, request.body, sessionId);
  if (isAdminCall(call) !== (request.owner === '')) {
    const subject = subjects.admin(call.method);
    throw isAdminCall(call)
      ? new HoldfastError('forbidden', `${call.method} is for operators. Send it on ${subject}.`)
      : new HoldfastError(
          'invalid_request',
          `${call.method} needs an owner. Send it on the owner's command subject, not on ${subject}.`,
        );
  }
  const enforce = (param: string, amount: number, limit: Limit, code: ErrorCode): void => {
    if (amount <= settings[limit]) return;
    const unit = code === 'payload_too_large' ? ' bytes' : '';
    const message = `"${param}" is ${amount}${unit}, and the limit is ${settings[limit]} (${limit}).`;
    const details = because(unit ? 'too_many_bytes' : 'too_large', {
      param,
      limit: settings[limit],
    });
    throw new HoldfastError(code, `${call.method}: ${message}`, details);
  };
  for (const [param, value] of Object.entries(call.params)) {
    const valueLimit = VALUE_LIMITS[param];
    const sizeLimit = SIZE_LIMITS[param];
    // The default timeout is allowed even above the limit, since the caller did not choose it.
    if (valueLimit && !(param === 'timeoutMs' && value === DEFAULT_TIMEOUT_MS))
      enforce(param, Number(value), valueLimit, 'invalid_request');
    // Prompts and blobs also have `text` and `data`, but those have their own limits.
    if (sizeLimit && !(sizeLimit === 'limits.write' && call.method !== 'terminal.write'))
      enforce(param, byteSize(value), sizeLimit, 'payload_too_large');
  }
  return call;
}

/** Returns the stored form of the idempotency key of a call that creates something. */
export function creationKeyOf(call: Call): CreationKey | undefined {
  const { idempotencyKey } = call.params;
  return idempotencyKey
    ? { hash: hashOf(idempotencyKey), fingerprint: fingerprintOf(call) }
    : undefined;
}
