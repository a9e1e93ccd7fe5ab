// A server's address as it may be shown or logged.

export function withoutCredentials(address: string): string {
  return address.replace(/(^|\/\/)[^/]*@/, '$1');
}
