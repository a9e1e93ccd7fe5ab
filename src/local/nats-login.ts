// Chooses how to log in to a NATS server: as this state directory's private server, or as
// configured.
import type { NatsLogin } from '../bus/connection.js';
import type { Settings } from '../config/settings.js';
import { Layout } from '../store/layout.js';
import { readIfPresent } from '../system/files.js';

/** Recognises the private server by its password, so this also works when `--nats` names it. */
export function loginFor(settings: Settings, address: string): NatsLogin {
  const password = /^nats:\/\/[^:]+:(\w+)@127\.0\.0\.1:\d+$/.exec(address)?.[1];
  const config = password && readIfPresent(new Layout(settings.home).natsConfig);
  return config && config.includes(`password: "${password}"`)
    ? { privateHome: settings.home }
    : settings;
}
