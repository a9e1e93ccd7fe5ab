// The gateway's Prometheus metrics, served together with the supervisors'. No label holds an
// owner's name.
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

/** The gateway's own methods. Other unknown names come from clients and must not create series. */
const GATEWAY_METHODS =
  /^(?:pty\.(?:create|write|resize|kill|list)|stream\.(?:subscribe|unsubscribe|ack)|request\.cancel|mcp)$/;

interface NodeMetrics {
  node: string;
  metrics: { values: { labels: object }[] }[];
}

export class GatewayMetrics {
  readonly #registry = new Registry();
  readonly rejections = new Counter({
    ...this.#options('refusals_total', 'Requests rejected for their token or origin.'),
    labelNames: ['code'],
  });
  readonly sockets = new Gauge(this.#options('websockets', 'Open WebSocket connections.'));
  readonly readers = new Gauge(
    this.#options('output_readers', "Clients that follow a session's output."),
  );
  /** Set by `SharedOutputs`, and read at each scrape. */
  sharedBytes = (): number => 0;
  readonly #shared = new Gauge(
    this.#options('shared_output_bytes', 'Output buffered for those clients.'),
  );
  readonly #calls = new Counter({
    ...this.#options('calls_total', 'Calls, by their error code or "ok".'),
    labelNames: ['transport', 'method', 'code'],
  });
  readonly #seconds = new Histogram({
    ...this.#options('call_seconds', 'How long calls took, their waits included.'),
    labelNames: ['method'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
  });
  #collectingDefaults = false;

  constructor(private readonly nats: NatsConnection) {}

  get contentType(): string {
    return this.#registry.contentType;
  }

  recordCall(transport: string, name: string, code: string, ms: number): void {
    const method = isMethod(name) || GATEWAY_METHODS.test(name) ? name : 'unknown';
    this.#calls.inc({ transport, method, code });
    this.#seconds.observe({ method }, ms / 1000);
  }

  /**
   * Process metrics are collected only from the first scrape on, since collecting costs wake-ups.
   */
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

  #options(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: PREFIX + name, help, registers: [this.#registry] };
  }
}
