// Parses NATS server addresses: splits a list, strips credentials and finds the owner.

/** The NATS user `owner.NAME` can act only as that owner. */
export const OWNER_USER_PREFIX = 'owner.';

/** An address may list several servers. A comma inside a password is not a separator. */
export function splitServers(address: string): string[] {
  return address.split(/,(?=\w+:\/\/|[^@]*$)/);
}

export function withoutCredentials(address: string): string {
  return splitServers(address)
    .map((server) => server.replace(/(^|\/\/)[^/]*@/, '$1'))
    .join(',');
}

export function ownerOfAddress(address: string | undefined): string | undefined {
  const user = /^(?:\w+:\/\/)?([\w.-]+):[^/]*@/.exec(address ?? '')?.[1];
  return user?.startsWith(OWNER_USER_PREFIX) ? user.slice(OWNER_USER_PREFIX.length) : undefined;
}
