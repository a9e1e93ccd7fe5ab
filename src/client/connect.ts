// Connects to the services that the settings name, or else to this machine's.
import { loadSettings } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { LocalServices } from '../local/local-services.js';
import { loginFor } from '../local/nats-login.js';
import { ownerOfAddress } from '../protocol/address.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { checkName, toName } from '../protocol/names.js';
import type { Caller } from '../protocol/caller.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import { userName } from '../system/user-name.js';
import { createClient, type Client } from './client.js';
import { requesterOptions, type RetryOptions } from './requester.js';

/** How long a local NATS server, which `up` restarts, may be away at the moment of connecting. */
const LOCAL_CONNECT_MS = 5000;
const LOCAL_RETRY_MS = 50;

export interface ClientBehaviour extends RetryOptions {
  /** Whether local services are started when they are not up. By default they are. */
  startServices?: boolean;
  /** Who is calling, which matters to leases. By default an agent named like the owner. A gateway goes by the token. */
  caller?: Caller;
}

/** What is left out comes from the `HOLDFAST_*` variables and the config file. */
export interface ConnectOptions extends ClientBehaviour {
  /** A gateway's address, with a `token` for it, which says whose sessions these are. */
  url?: string;
  token?: string;
  /** A NATS server's address, with any credentials. Without it, the local services are used. */
  nats?: string;
  /** Whose sessions these are. By default the user's name. */
  owner?: string;
  /** The local services' state directory. */
  home?: string;
  /** The config file. */
  config?: string;
}

async function throughGateway(
  url: string,
  token: string | undefined,
  behaviour: ClientBehaviour,
): Promise<Client> {
  if (!token)
    throw new HoldfastError(
      'unauthenticated',
      'A gateway needs a token. Give --token, or set HOLDFAST_TOKEN.',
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

export async function connectWith(settings: Settings, behaviour: ClientBehaviour): Promise<Client> {
  if (settings.url) return throughGateway(settings.url, settings.token, behaviour);
  const { natsRequester } = await import('./nats-requester.js');
  const { startServices = true, onNotice, caller } = behaviour;
  const outside = settings['nats.url'];
  const owner = checkName('owner', settings.owner ?? ownerOfAddress(outside) ?? toName(userName()));
  const options = { owner, caller, ...requesterOptions(behaviour) };
  if (outside) {
    const login = loginFor(settings, outside);
    return createClient(await natsRequester(outside, { ...options, login }), owner);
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
      throw new HoldfastError('unavailable', 'The services are not up. Run "holdfast up".');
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
