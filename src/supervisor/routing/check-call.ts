// Parses a request and holds it to the node's limits, before it can have any effect.
import type { IncomingRequest } from '../../bus/commands.js';
import { parseDeadline, requireInTime, type Deadline } from '../../bus/deadline.js';
import type { SettingKey, Settings } from '../../config/settings.js';
import { HoldfastError, type ErrorCode } from '../../protocol/errors.js';
import { hasSideEffects, isAdminCall, type Call } from '../../protocol/methods.js';
import { parseCall } from '../../protocol/parse-call.js';
import { DEFAULT_TIMEOUT_MS } from '../../protocol/defaults.js';
import { subjects } from '../../protocol/subjects.js';

type Limit = Exclude<SettingKey & `limits.${string}`, 'limits.agentProcesses'>;

const LIMITED_NUMBERS: Record<string, Limit> = {
  rows: 'limits.terminalSize',
  cols: 'limits.terminalSize',
  timeoutMs: 'limits.wait',
  waitMs: 'limits.wait',
};

const LIMITED_SIZES: Record<string, Limit> = {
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

function sizeOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return Buffer.byteLength(value);
  const parts = Array.isArray(value) ? value : Object.entries(value ?? {}).flat();
  return parts.reduce((sum: number, part) => sum + sizeOf(part), 0);
}

/** Throws if the call is late already. One that only reads has no deadline. */
export function checkDeadline(
  { deadline: header }: IncomingRequest,
  call: Call,
  instance: string,
): Deadline | undefined {
  const parsed = header === undefined ? undefined : parseDeadline(header, instance);
  const deadline = parsed && hasSideEffects(call) ? parsed : undefined;
  requireInTime(deadline);
  return deadline;
}

export function checkCall(
  request: Omit<IncomingRequest, 'replyTo'>,
  settings: Settings,
  sessionId?: string,
): Call {
  const call = parseCall(request.method, request.body, sessionId);
  if (isAdminCall(call) !== (request.owner === '')) {
    const subject = subjects.admin(call.method);
    throw isAdminCall(call)
      ? new HoldfastError('forbidden', `${call.method} is for operators, on ${subject}.`)
      : new HoldfastError(
          'invalid_request',
          `${call.method} is an owner's, and does not go on ${subject}.`,
        );
  }
  const hold = (param: string, amount: number, limit: Limit, code: ErrorCode): void => {
    if (amount <= settings[limit]) return;
    const unit = code === 'payload_too_large' ? ' bytes' : '';
    const message = `"${param}" is ${amount}${unit}, and the limit is ${settings[limit]} (${limit}).`;
    throw new HoldfastError(code, `${call.method}: ${message}`, { param, limit: settings[limit] });
  };
  for (const [param, value] of Object.entries(call.params)) {
    const [number, size] = [LIMITED_NUMBERS[param], LIMITED_SIZES[param]];
    // A default is no fault of the caller's.
    if (number && !(param === 'timeoutMs' && value === DEFAULT_TIMEOUT_MS)) {
      hold(param, Number(value), number, 'invalid_request');
    }
    // Prompts and blobs have limits of their own.
    if (size && !(size === 'limits.write' && call.method !== 'terminal.write'))
      hold(param, sizeOf(value), size, 'payload_too_large');
  }
  return call;
}
