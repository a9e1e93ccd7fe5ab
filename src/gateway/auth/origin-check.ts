// Keeps web pages out: foreign ones by their Origin, and those that point their own name here by the Host.
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, quote } from '../../protocol/errors.js';

function parsed(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

/** Gives the Origin if it is another site's that the operator allows. */
export function checkOrigin(
  { host = '', origin }: IncomingHttpHeaders,
  settings: Settings,
): string | undefined {
  const name = parsed(`http://${host}`)?.hostname.replace(/^\[(.*)\]$/, '$1') ?? '';
  const names = ['localhost', settings['gateway.host'], ...(settings['gateway.hosts'] ?? [])];
  if (!isIP(name) && !names.some((each) => each.toLowerCase() === name)) {
    throw new HoldfastError(
      'forbidden',
      `This gateway does not go by the name ${quote(host)}. List it in gateway.hosts.`,
    );
  }
  if (origin === undefined) return undefined;
  const page = parsed(origin);
  // Behind a proxy that ends TLS, the page's scheme is not this server's.
  if (page && page.host === parsed(`${page.protocol}//${host}`)?.host) return undefined;
  if (page && settings['gateway.origins']?.some((each) => parsed(each)?.origin === page.origin))
    return origin;
  throw new HoldfastError(
    'forbidden',
    `Pages from ${quote(origin)} may not use this gateway. List it in gateway.origins.`,
  );
}
