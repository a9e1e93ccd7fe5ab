// What the gateway's routes and connections share.
import type { Settings } from '../config/settings.js';
import type { Logger } from '../system/logger.js';
import type { TokenAuthenticator } from './auth/token-authenticator.js';
import type { McpCancellations } from './http/mcp-cancellations.js';
import type { GatewayMetrics } from './metrics.js';
import type { SharedOutputs } from './shared-output.js';
import type { Upstreams } from './upstreams.js';

export interface GatewayParts {
  settings: Settings;
  log: Logger;
  metrics: GatewayMetrics;
  gatekeeper: TokenAuthenticator;
  upstreams: Upstreams;
  outputs: SharedOutputs;
  mcpCancellations: McpCancellations;
  /** Aborted when the gateway begins to stop. */
  stopping: AbortSignal;
}
