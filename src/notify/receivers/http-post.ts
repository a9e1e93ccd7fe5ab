// Posts JSON to a receiver, and classifies a failure. It follows no redirect and reads no reply's body.
import { request as httpRequest, STATUS_CODES, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { codeOf } from '../../protocol/errors.js';
import { ATTEMPT_TIMEOUT_MS, type AttemptOptions, type Failure } from './failure.js';

const UNAVAILABLE_STATUSES = [408, 429, 502, 503, 504];
const INVALID_STATUSES = [400, 413, 415, 422];

const NETWORK_ERRORS: Partial<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was closed without a reply',
  ENOTFOUND: 'the host name was not found',
  EPROTO: 'the server does not speak TLS',
};

function retryAfterMs({ headers: { 'retry-after': given = '' } }: IncomingMessage): number {
  return (/^\d+$/.test(given) ? Number(given) * 1000 : Date.parse(given) - Date.now()) || 0;
}

function failureOfResponse(response: IncomingMessage): Failure | undefined {
  const { statusCode: status = 0 } = response;
  if (status >= 200 && status < 300) return undefined;
  const error = `the receiver replied ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (status >= 300 && status < 400)
    return { kind: 'unavailable', error: `${error}, and redirects are not followed` };
  if (UNAVAILABLE_STATUSES.includes(status))
    return { kind: 'unavailable', error, retryAfterMs: retryAfterMs(response) };
  return { kind: INVALID_STATUSES.includes(status) ? 'invalid' : 'refused', error };
}

/** Only the error's code is used, because its message may repeat the URL. */
function describeError(error: unknown): string {
  const code = codeOf(error) ?? 'no error code';
  const untrusted = /CERT|SIGNATURE/.test(code) && "the receiver's certificate is not trusted";
  return `${NETWORK_ERRORS[code] ?? (untrusted || 'the request failed')} (${code})`;
}

/** A user and password in `url` are sent as basic authentication. */
export function postJson(
  url: URL,
  headers: Record<string, string>,
  body: string,
  { signal, timeoutMs = ATTEMPT_TIMEOUT_MS }: AttemptOptions,
): Promise<Failure | undefined> {
  const isTls = url.protocol === 'https:';
  let timer: NodeJS.Timeout | undefined;
  const attempt = new Promise<Failure | undefined>((resolve) => {
    const request = (isTls ? httpsRequest : httpRequest)(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'holdfast', ...headers },
      agent: false,
      signal,
    });
    const settle = (failure: Failure | undefined): void => {
      resolve(failure);
      request.destroy();
    };
    // A receiver that fails once it is connected may be failing because of the message.
    const fail = (error: string): void =>
      settle({ kind: connected ? 'refused' : 'unavailable', error });
    let connected = false;
    timer = setTimeout(fail, timeoutMs, `the receiver did not reply within ${timeoutMs / 1000} s`);
    request
      .on('socket', (socket) =>
        socket.once(isTls ? 'secureConnect' : 'connect', () => (connected = true)),
      )
      .on('response', (response) => settle(failureOfResponse(response)))
      .on('error', (error) => fail(describeError(error)))
      .end(body);
  });
  return attempt
    .catch((error: unknown): Failure => ({ kind: 'unavailable', error: describeError(error) }))
    .finally(() => clearTimeout(timer));
}
