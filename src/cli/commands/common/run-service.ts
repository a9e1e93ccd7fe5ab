// Runs a supervisor or a gateway in this process, and reports to the `up` that spawned it, if any.
import { INHERITED_SETTINGS } from '../../../config/load-settings.js';
import { onPrivateServer, type Settings } from '../../../config/settings.js';
import type { ServiceMessage } from '../../../local/launch-services.js';
import { loginFor } from '../../../local/nats-login.js';
import { messageOf } from '../../../protocol/errors.js';
import { stopSignal } from '../../io/stop-signal.js';
import { UsageError } from '../../io/usage-error.js';
import type { Context, ServiceOptions } from './context.js';

type Service = (
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: (url?: string) => void,
) => Promise<void>;

/** The IPC channel exists only if `up` spawned this process, and `up` may have died since. */
function reportToUp(message: ServiceMessage): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve) ?? resolve(undefined));
}

export async function runService(
  context: Context,
  name: string,
  options: ServiceOptions,
  load: () => Promise<Service>,
): Promise<void> {
  const signal = stopSignal();
  process.title = `holdfast ${name}`;
  try {
    const configured = await context.settings(options);
    const local = await context.local();
    const natsUrl = configured['nats.url'] ?? local.status().natsUrl;
    if (!natsUrl)
      throw new UsageError(
        'No NATS server is running here. Pass --nats URL, or use "holdfast up", which runs its own.',
      );
    const { privateHome } = configured['nats.url'] ? loginFor(configured, natsUrl) : local.login();
    const settings = {
      ...(configured['nats.url'] ? configured : onPrivateServer(configured, natsUrl)),
      privateHome: configured.privateHome ?? privateHome,
      localServices: !configured['nats.url'] || process.env[INHERITED_SETTINGS] !== undefined,
    };
    if (process.env[INHERITED_SETTINGS]) local.guardAsOrphan();
    const service = await load();
    await service(settings, natsUrl, signal, (url) => void reportToUp({ ready: true, url }));
  } catch (error) {
    await reportToUp({ error: messageOf(error) });
    throw error;
  }
}
