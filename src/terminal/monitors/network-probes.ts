// Whether a port or a URL is ready. They reach loopback only, unless the operator lists more hosts.
import { get as getHttp } from 'node:http';
import { get as getHttps } from 'node:https';
import { BlockList, connect, isIP, type LookupFunction } from 'node:net';
import type { Settings } from '../../config/settings.js';
import type { Condition } from '../../protocol/conditions.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorCondition } from '../../protocol/monitor.js';

export type NetworkCondition = Extract<MonitorCondition, { kind: 'tcp_ready' | 'http_ready' }>;

/** The probe behind a wait's `port`. */
export function portProbe({
  host = 'localhost',
  port,
}: Extract<Condition, { kind: 'port' }>): NetworkCondition {
  return { kind: 'tcp_ready', host, port };
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** A server may listen on either, and no resolver gets a say in what `localhost` is. */
const lookUpLocalhost: LookupFunction = (_host, _options, done) =>
  done(null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ]);

function bare(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1').toLowerCase();
}

export function checkProbeHost(condition: NetworkCondition, settings: Settings): void {
  const given = condition.kind === 'tcp_ready' ? condition.host : new URL(condition.url).hostname;
  const host = bare(given);
  const family = isIP(host);
  const loopback = family
    ? LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6')
    : host === 'localhost';
  if (loopback || settings['monitors.hosts']?.some((each) => bare(each) === host)) return;
  throw new HoldfastError(
    'forbidden',
    `A probe may not reach ${quote(given)}. Use localhost or 127.0.0.1, or list the host in monitors.hosts.`,
  );
}

function reaching(host: string, signal?: AbortSignal): object {
  return {
    signal,
    autoSelectFamily: true,
    lookup: bare(host) === 'localhost' ? lookUpLocalhost : undefined,
  };
}

function isPortOpen(host: string, port: number, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: bare(host), port, ...reaching(host, signal) });
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      // With nothing listening, a socket that happens to get that very port connects to itself.
      resolve(socket.localPort !== port);
      socket.destroy();
    });
  });
}

/** Redirects are not followed. Certificates are not checked, since nothing is sent or trusted. */
function httpStatus(url: URL, signal?: AbortSignal): Promise<number | undefined> {
  return new Promise((resolve) => {
    const get = url.protocol === 'https:' ? getHttps : getHttp;
    const options = { agent: false, rejectUnauthorized: false, ...reaching(url.hostname, signal) };
    const request = get(url, options, (response) => {
      resolve(response.statusCode);
      response.destroy();
    });
    request.on('error', () => resolve(undefined)).on('close', () => resolve(undefined));
  });
}

export async function isReady(condition: NetworkCondition, signal?: AbortSignal): Promise<boolean> {
  if (condition.kind === 'tcp_ready') return isPortOpen(condition.host, condition.port, signal);
  const status = (await httpStatus(new URL(condition.url), signal)) ?? Infinity;
  return condition.status === undefined ? status < 400 : status === condition.status;
}
