// Adds or removes an owner's user on the private NATS server, and waits for the change to apply.
import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection } from '../bus/connection.js';
import { OWNER_USER_PREFIX } from '../protocol/address.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';
import { sendSignal } from '../system/process-identity.js';
import { acquireLock } from '../system/process-lock.js';
import type { LocalServices } from './local-services.js';
import { newPassword, readNatsUsers, writeNatsUsers } from './nats-users.js';
import { rewriteNatsConfig } from './private-nats.js';

const RELOAD_TIMEOUT_MS = 10_000;
const POLL_MS = 20;

/** Returns `undefined` if the server could not be asked. */
async function acceptsLogin(url: string, privateHome: string): Promise<boolean | undefined> {
  try {
    await (await openConnection(url, { reconnect: false }, { privateHome })).close();
    return true;
  } catch (error) {
    return codeOf(error) === 'unauthenticated' ? false : undefined;
  }
}

/** Returns the user's URL, with credentials. Adding an existing user resets its password. */
export async function changeNatsUser(
  local: Pick<LocalServices, 'layout' | 'ensure' | 'status'>,
  action: 'add' | 'remove',
  owner: string,
): Promise<string> {
  const { layout } = local;
  const url = new URL(await local.ensure());
  const natsServer = (): { pid: number } | undefined =>
    local.status().services.find(({ service }) => service === 'nats');
  if (!natsServer()) {
    throw new HoldfastError(
      'unsupported',
      'The services are not running a private NATS server. For an external server, pass --nats to print an entry for its config.',
    );
  }
  const deadline = steadyNow() + RELOAD_TIMEOUT_MS;
  const sleepOrTimeOut = async (): Promise<void> => {
    if (steadyNow() > deadline)
      throw new Error(`The NATS server did not apply the change in time. See ${layout.natsLog}.`);
    await sleep(POLL_MS);
  };
  let lock;
  while ('holder' in (lock = acquireLock(layout.natsUsersLock))) await sleepOrTimeOut();
  try {
    const users = readNatsUsers(layout);
    const password = action === 'add' ? newPassword() : users.get(owner);
    if (!password)
      throw new HoldfastError('not_found', `The owner ${quote(owner)} has no NATS user.`);
    if (action === 'add') users.set(owner, password);
    else users.delete(owner);
    writeNatsUsers(layout, users);
    rewriteNatsConfig(layout);
    const server = natsServer();
    if (server) sendSignal(server.pid, 'SIGHUP');
    Object.assign(url, { username: OWNER_USER_PREFIX + owner, password });
    while ((await acceptsLogin(url.href, layout.home)) !== (action === 'add'))
      await sleepOrTimeOut();
    return url.href;
  } finally {
    lock.release();
  }
}
