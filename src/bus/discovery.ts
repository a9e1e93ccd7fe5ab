// Implements NATS service discovery (`$SRV.PING`, `INFO` and `STATS`), which `nats micro` shows.
// The NATS client's service class is not used: it would own the subscriptions and impose its own
// error format.
import type { NatsConnection } from 'nats';

const PING_TIMEOUT_MS = 1000;

interface ServiceDescription {
  name: string;
  id: string;
  version: string;
  description: string;
  metadata: Record<string, string>;
  endpoints: { name: string; subject: string; queue: string; stats: EndpointStats }[];
}

export class EndpointStats {
  requests = 0;
  errors = 0;
  lastError = '';
  totalMs = 0;

  count(ms: number, errorCode?: string): void {
    this.requests++;
    this.totalMs += ms;
    if (errorCode === undefined) return;
    this.errors++;
    this.lastError = errorCode;
  }
}

function statsOf({ requests, errors, lastError, totalMs }: EndpointStats): object {
  const nanoseconds = Math.round(totalMs * 1e6);
  return {
    num_requests: requests,
    num_errors: errors,
    last_error: lastError,
    processing_time: nanoseconds,
    average_processing_time: Math.round(nanoseconds / Math.max(requests, 1)),
  };
}

export function serveDiscovery(connection: NatsConnection, service: ServiceDescription): void {
  const { name, id, version, description, metadata } = service;
  const started = new Date().toISOString();
  const endpoints = (extraFields: (stats: EndpointStats) => object): object[] =>
    service.endpoints.map(({ queue, stats, ...endpoint }) => ({
      ...endpoint,
      queue_group: queue,
      ...extraFields(stats),
    }));
  const replies = {
    PING: () => ({}),
    INFO: () => ({ description, endpoints: endpoints(() => ({})) }),
    STATS: () => ({ started, endpoints: endpoints(statsOf) }),
  };
  for (const [verb, buildReply] of Object.entries(replies)) {
    const type = `io.nats.micro.v1.${verb.toLowerCase()}_response`;
    for (const subject of [`$SRV.${verb}`, `$SRV.${verb}.${name}`, `$SRV.${verb}.${name}.${id}`]) {
      connection.subscribe(subject, {
        callback: (error, request) =>
          error ??
          request.respond(JSON.stringify({ type, name, id, version, metadata, ...buildReply() })),
      });
    }
  }
}

/** Returns the address of the first gateway that replies, if one does. */
export async function findGatewayUrl(connection: NatsConnection): Promise<string | undefined> {
  try {
    const reply = await connection.request('$SRV.PING.holdfast-gateway', undefined, {
      timeout: PING_TIMEOUT_MS,
    });
    return reply.json<Pick<ServiceDescription, 'metadata'>>().metadata.url;
  } catch {
    // No gateway is running, or none replied in time.
    return undefined;
  }
}
