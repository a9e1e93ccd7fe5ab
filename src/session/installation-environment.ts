// The environment variable that lets `holdfast` and the SDK, inside a session, find the installation that runs it.
import {
  INSTALLATION_VARIABLE,
  homeRootsOf,
  type Installation,
} from '../config/enclosing-installation.js';
import type { Settings } from '../config/settings.js';
import { withoutCredentials } from '../protocol/address.js';
import { inodeId } from '../system/files.js';

/** Not for a sandbox, which must not reach the installation or learn where it is. */
export function installationEnvironment(
  settings: Settings,
  owner: string,
  env: Record<string, string>,
): Record<string, string> {
  const address = settings['nats.url'];
  const installation: Installation = {
    home: settings.home,
    directory: inodeId(settings.home),
    owner,
    config: settings.configFile,
    nats: address && withoutCredentials(address),
    ca: settings['nats.ca'],
    local: settings.localServices,
    roots: homeRootsOf(env),
  };
  return { [INSTALLATION_VARIABLE]: JSON.stringify(installation) };
}
