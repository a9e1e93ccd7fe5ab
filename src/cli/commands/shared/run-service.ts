// Runs a supervisor or a gateway in this process, and keeps the `up` that may have started it informed.
import { INHERITED_SETTINGS } from '../../../config/load-settings.js';
import { onPrivateServer, type Settings } from '../../../config/settings.js';
import type { ServiceMessage } from '../../../local/launch-services.js';
import { loginFor } from '../../../local/nats-login.js';
import { messageOf } from '../../../protocol/errors.js';
import { UsageError } from './command.js';
import type { Context, ServiceOptions } from './context.js';
import { stopSignal } from '../../io/stop-signal.js';

type Service = (
  settings: Settings,
  natsUrl: string,
  signal: AbortSignal,
  onReady: (url?: string) => void,
) => Promise<void>;

/** There is a channel only when `up` started this process, and `up` may have been killed since. */
function tellUp(message: ServiceMessage): Promise<unknown> {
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
    const given = await context.settings(options);
    const local = await context.local();
    const natsUrl = given['nats.url'] ?? local.status().natsUrl;
    if (!natsUrl)
      throw new UsageError('Give --nats URL, or use "holdfast up", which brings its own NATS.');
    const { privateHome } = given['nats.url'] ? loginFor(given, natsUrl) : local.login();
    const settings = {
      ...(given['nats.url'] ? given : onPrivateServer(given, natsUrl)),
      privateHome: given.privateHome ?? privateHome,
      localServices: !given['nats.url'] || process.env[INHERITED_SETTINGS] !== undefined,
    };
    if (process.env[INHERITED_SETTINGS]) local.guardAsOrphan();
    await (
      await load()
    )(settings, natsUrl, signal, (url) => void tellUp({ ready: true, url }));
  } catch (error) {
    await tellUp({ error: messageOf(error) });
    throw error;
  }
}
