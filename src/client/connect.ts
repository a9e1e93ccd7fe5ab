// Connects to the services that the settings name, or else to this machine's.
import { loadSettings } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { LocalServices } from '../local/local-services.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { checkName, toName } from '../protocol/names.js';
import type { Caller } from '../protocol/session.js';
import { Pulse } from '../system/timers.js';
import { userName } from '../system/user-name.js';
import { createClient, type Client } from './client.js';
import { Requester } from './requester.js';

/** How long a local NATS server, which `up` restarts, may be away at the moment of connecting. */
const LOCAL_CONNECT_MS = 5000;
const LOCAL_RETRY_MS = 50;

export interface Behaviour {
  /** Whether local services are started when they are not up. By default they are. */
  startServices?: boolean;
  /** Who is calling, which matters to leases. By default an agent named like the owner. */
  caller?: Caller;
  /** How long a call is retried while nothing answers. By default a minute; may be `Infinity`. */
  retryForMs?: number;
  /** Hears what a person might want to know, as that the services are away. */
  onNotice?: (message: string) => void;
}

/** What is left out comes from the `HOLDFAST_*` variables and the config file. */
export interface ConnectOptions extends Behaviour {
  /** A NATS server's address, with any credentials. Without it, the local services are used. */
  nats?: string;
  /** Whose sessions these are. By default the user's name. */
  owner?: string;
  /** The local services' state folder. */
  home?: string;
  /** The config file. */
  config?: string;
}

export async function connectWith(settings: Settings, behaviour: Behaviour): Promise<Client> {
  const { startServices = true, retryForMs = 60_000, onNotice, caller } = behaviour;
  const owner = checkName('owner', settings.owner ?? toName(userName()));
  const onTrouble = (cause: string | undefined): void =>
    onNotice?.(cause ? `${cause} Still trying.` : 'The supervisor answers again.');
  const options = { owner, caller, retryForMs, onTrouble };
  const outside = settings['nats.url'];
  if (outside) return createClient(await Requester.open(outside, options), owner);

  const local = new LocalServices(settings, onNotice);
  const relocate = async (): Promise<string | undefined> =>
    startServices ? local.revive() : local.status().natsUrl;
  for (const deadline = Date.now() + LOCAL_CONNECT_MS; ; await new Pulse().next(LOCAL_RETRY_MS)) {
    const address = startServices ? await local.ensure() : local.status().natsUrl;
    if (!address)
      throw new HoldfastError('unavailable', 'The services are not up. Run "holdfast up".');
    try {
      return createClient(await Requester.open(address, { ...options, relocate }), owner);
    } catch (error) {
      if (codeOf(error) !== 'unavailable' || Date.now() > deadline) throw error;
    }
  }
}

export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const { nats, owner, home, config } = options;
  if (owner !== undefined) checkName('owner', owner);
  const flags = {
    'nats.url': { name: 'nats', value: nats },
    owner: { name: 'owner', value: owner },
    home: { name: 'home', value: home },
  };
  return connectWith(await loadSettings({ config, flags }), options);
}
