// Probes whether a port or a URL is ready. Only loopback may be probed, unless the operator lists
// more hosts.
import { get as getHttp } from 'node:http';
import { get as getHttps } from 'node:https';
import { BlockList, connect, isIP, type LookupFunction } from 'node:net';
import type { Settings } from '../../config/settings.js';
import type { Condition } from '../../protocol/conditions.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorCondition } from '../../protocol/monitor.js';

export type NetworkCondition = Extract<MonitorCondition, { kind: 'tcp_ready' | 'http_ready' }>;

/** The probe for a wait's `port` condition. */
export function portProbe({
  host = 'localhost',
  port,
}: Extract<Condition, { kind: 'port' }>): NetworkCondition {
  return { kind: 'tcp_ready', host, port };
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/**
 * A server may listen on either address. The resolver is bypassed, so `localhost` is always
 * loopback.
 */
const lookUpLocalhost: LookupFunction = (_host, _options, done) =>
  done(null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ]);

function normalizeHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1').toLowerCase();
}

export function checkProbeHost(condition: NetworkCondition, settings: Settings): void {
  const requested =
    condition.kind === 'tcp_ready' ? condition.host : new URL(condition.url).hostname;
  const host = normalizeHost(requested);
  const family = isIP(host);
  const loopback = family
    ? LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6')
    : host === 'localhost';
  if (loopback || settings['monitors.hosts']?.some((each) => normalizeHost(each) === host)) return;
  throw new HoldfastError(
    'forbidden',
    `Probes are not allowed to reach ${quote(requested)}. Use localhost or 127.0.0.1, or list the host in monitors.hosts.`,
  );
}

function connectOptions(host: string, signal?: AbortSignal): object {
  return {
    signal,
    autoSelectFamily: true,
    lookup: normalizeHost(host) === 'localhost' ? lookUpLocalhost : undefined,
  };
}

function isPortOpen(host: string, port: number, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: normalizeHost(host), port, ...connectOptions(host, signal) });
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      // With nothing listening, a socket whose ephemeral port is the target port connects to
      // itself.
      resolve(socket.localPort !== port);
      socket.destroy();
    });
  });
}

/** Redirects are not followed. Certificates are not checked, since nothing is sent or trusted. */
function httpStatus(url: URL, signal?: AbortSignal): Promise<number | undefined> {
  return new Promise((resolve) => {
    const get = url.protocol === 'https:' ? getHttps : getHttp;
    const options = {
      agent: false,
      rejectUnauthorized: false,
      ...connectOptions(url.hostname, signal),
    };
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
