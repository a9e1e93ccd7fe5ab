// Connects from Node: to the configured gateway or NATS server, or else to the local services.
import { loadSettings } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { LocalServices } from '../local/local-services.js';
import { loginFor } from '../local/nats-login.js';
import { ownerOfAddress } from '../protocol/address.js';
import type { Caller } from '../protocol/caller.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { checkName, toName } from '../protocol/names.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import { userName } from '../system/user-name.js';
import { createClient, type Client } from './client.js';
import { requesterOptions, type RetryOptions } from './requester.js';

/** How long to keep trying a local NATS server, which `holdfast up` may be restarting. */
const LOCAL_CONNECT_MS = 5000;
const LOCAL_RETRY_MS = 50;

export interface ClientBehaviour extends RetryOptions {
  /** Start the local services if they are not running. Default: true. */
  startServices?: boolean;
  /**
   * Identifies the caller for leases. Default: an agent named after the owner. A gateway ignores
   * this option and uses the token's caller.
   */
  caller?: Caller;
}

/**
 * Options of `connect`. Defaults come from `HOLDFAST_*` environment variables and the config file.
 */
export interface ConnectOptions extends ClientBehaviour {
  /** A gateway's URL. Needs `token`. */
  url?: string;
  /** An access token for the gateway. The token determines the owner. */
  token?: string;
  /** A NATS server's URL, with any credentials. Default: use the local services. */
  nats?: string;
  /** The owner whose sessions to use. Default: the current user's name. */
  owner?: string;
  /** The state directory of the local services. */
  home?: string;
  /** The path of the config file. */
  config?: string;
}

async function connectToGateway(
  url: string,
  token: string | undefined,
  behaviour: ClientBehaviour,
): Promise<Client> {
  if (!token)
    throw new HoldfastError(
      'unauthenticated',
      'A gateway needs a token. Pass --token, or set HOLDFAST_TOKEN.',
    );
  const [{ WebSocket }, { connectGateway }] = await Promise.all([
    import('ws'),
    import('./connect-gateway.js'),
  ]);
  return connectGateway(
    url,
    { token, openSocket: (address) => new WebSocket(address, { perMessageDeflate: false }) },
    behaviour,
  );
}

/** Like `connect`, for callers that have already loaded the settings. */
export async function connectWith(settings: Settings, behaviour: ClientBehaviour): Promise<Client> {
  if (settings.url) return connectToGateway(settings.url, settings.token, behaviour);
  const { natsRequester } = await import('./nats-requester.js');
  const { startServices = true, onNotice, caller } = behaviour;
  const externalUrl = settings['nats.url'];
  const owner = checkName(
    'owner',
    settings.owner ?? ownerOfAddress(externalUrl) ?? toName(userName()),
  );
  const options = { owner, caller, ...requesterOptions(behaviour) };
  if (externalUrl) {
    const login = loginFor(settings, externalUrl);
    return createClient(await natsRequester(externalUrl, { ...options, login }), owner);
  }

  const local = new LocalServices(settings, onNotice);
  const relocate = async (): Promise<string | undefined> =>
    startServices ? local.restartIfCrashed() : local.status().natsUrl;
  for (
    const deadline = steadyNow() + LOCAL_CONNECT_MS;
    ;
    await new Notifier().wait(LOCAL_RETRY_MS)
  ) {
    const address = startServices ? await local.ensure() : local.status().natsUrl;
    if (!address)
      throw new HoldfastError(
        'unavailable',
        'The services are not running. Start them with "holdfast up -d".',
      );
    try {
      const requester = await natsRequester(address, {
        ...options,
        login: local.login(),
        relocate,
      });
      const outdated = local.outdatedNotice();
      if (outdated) onNotice?.(outdated);
      return createClient(requester, owner);
    } catch (error) {
      if (codeOf(error) !== 'unavailable' || steadyNow() > deadline) throw error;
    }
  }
}

/** Connects to Holdfast. With no options, uses the local services and starts them if needed. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const { url, token, nats, owner, home, config } = options;
  if (owner !== undefined) checkName('owner', owner);
  const flags = {
    'nats.url': { name: 'nats', value: nats },
    url: { name: 'url', value: url },
    token: { name: 'token', value: token },
    owner: { name: 'owner', value: owner },
    home: { name: 'home', value: home },
  };
  return connectWith(await loadSettings({ config, flags }), options);
}
