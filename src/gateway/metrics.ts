// The gateway's Prometheus metrics, served together with the supervisors'. No label names an owner.
import {
  AggregatorRegistry,
  collectDefaultMetrics,
  Counter,
  Gauge,
  Histogram,
  Registry,
} from 'prom-client';
import type { NatsConnection } from '../bus/connection.js';
import { gatherMetrics } from '../bus/node-metrics.js';
import { isMethod } from '../protocol/methods.js';

const PREFIX = 'holdfast_gateway_';

/** Any other name is a caller's own, and must not make a new series. */
const OWN_METHODS =
  /^(?:pty\.(?:create|write|resize|kill|list)|stream\.(?:subscribe|unsubscribe|ack)|request\.cancel|mcp)$/;

interface NodeMetrics {
  node: string;
  metrics: { values: { labels: object }[] }[];
}

export class GatewayMetrics {
  readonly #registry = new Registry();
  readonly refusals = new Counter({
    ...this.#named('refusals_total', 'Requests refused for their token or origin.'),
    labelNames: ['code'],
  });
  readonly sockets = new Gauge(this.#named('websockets', 'Open WebSocket connections.'));
  readonly readers = new Gauge(
    this.#named('output_readers', "Clients that follow a session's output."),
  );
  sharedBytes = (): number => 0;
  readonly #shared = new Gauge(this.#named('shared_output_bytes', 'Output held for them.'));
  readonly #calls = new Counter({
    ...this.#named('calls_total', 'Calls, by their error code or "ok".'),
    labelNames: ['transport', 'method', 'code'],
  });
  readonly #seconds = new Histogram({
    ...this.#named('call_seconds', 'How long calls took, their waits included.'),
    labelNames: ['method'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
  });
  #collectingDefaults = false;

  constructor(private readonly nats: NatsConnection) {}

  get contentType(): string {
    return this.#registry.contentType;
  }

  noteCall(transport: string, name: string, code: string, ms: number): void {
    const method = isMethod(name) || OWN_METHODS.test(name) ? name : 'unknown';
    this.#calls.inc({ transport, method, code });
    this.#seconds.observe({ method }, ms / 1000);
  }

  /** The process's own figures are measured only from the first scrape on, since that costs wake-ups. */
  async text(): Promise<string> {
    if (!this.#collectingDefaults)
      collectDefaultMetrics({
        register: this.#registry,
        prefix: PREFIX,
        eventLoopMonitoringPrecision: 100,
      });
    this.#collectingDefaults = true;
    this.#shared.set(this.sharedBytes());
    const nodes = (await gatherMetrics<NodeMetrics>(this.nats)).map(({ node, metrics }) =>
      metrics.map((metric) => ({
        ...metric,
        values: metric.values.map((each) => ({ ...each, labels: { ...each.labels, node } })),
      })),
    );
    return `${await this.#registry.metrics()}${await AggregatorRegistry.aggregate(nodes).metrics()}`;
  }

  #named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: PREFIX + name, help, registers: [this.#registry] };
  }
}
