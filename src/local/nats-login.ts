// How a client logs in to a NATS server, and whether that is this state directory's private one.
import type { NatsLogin } from '../bus/connection.js';
import type { Settings } from '../config/settings.js';
import { Layout } from '../store/layout.js';
import { readIfPresent } from '../system/files.js';

/** The private server is known by its passwords, so also when its address is given with `--nats`. */
export function loginFor(settings: Settings, address: string): NatsLogin {
  const password = /^nats:\/\/[^:]+:(\w+)@127\.0\.0\.1:\d+$/.exec(address)?.[1];
  const config = password && readIfPresent(new Layout(settings.home).natsConfig);
  return config && config.includes(`password: "${password}"`)
    ? { privateHome: settings.home }
    : settings;
}
