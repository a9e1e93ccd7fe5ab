// Rejects requests from foreign web pages by their Origin header, and DNS rebinding by Host.
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, quote } from '../../protocol/errors.js';

export type OriginSettings = Pick<
  Settings,
  `gateway.${'host' | 'hosts' | 'origins' | 'publicUrl'}`
>;

function parseUrl(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

/**
 * Returns the Origin of an allowed cross-origin request, or undefined if the request is not
 * cross-origin. Throws `forbidden` for an unknown host name or origin.
 */
export function checkOrigin(
  { host = '', origin }: IncomingHttpHeaders,
  settings: OriginSettings,
): string | undefined {
  const name = parseUrl(`http://${host}`)?.hostname.replace(/^\[(.*)\]$/, '$1') ?? '';
  const names = ['localhost', settings['gateway.host'], ...(settings['gateway.hosts'] ?? [])];
  const isKnown =
    isIP(name) ||
    names.some((each) => each.toLowerCase() === name) ||
    parseUrl(settings['gateway.publicUrl'] ?? '')?.hostname === name;
  if (!isKnown) {
    throw new HoldfastError(
      'forbidden',
      `This gateway does not accept the host name ${quote(host)}. List it in gateway.hosts.`,
    );
  }
  if (origin === undefined) return undefined;
  const page = parseUrl(origin);
  // The scheme is not compared: behind a proxy that terminates TLS, the page's differs from ours.
  if (page && page.host === parseUrl(`${page.protocol}//${host}`)?.host) return undefined;
  if (page && settings['gateway.origins']?.some((each) => parseUrl(each)?.origin === page.origin))
    return origin;
  throw new HoldfastError(
    'forbidden',
    `Pages from ${quote(origin)} may not use this gateway. List it in gateway.origins.`,
  );
}
