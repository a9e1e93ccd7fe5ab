// Has the gateway revoke the tokens of logins that have ended, however long it is away. Only their
// logout codes are stored for that, which can do nothing else.
import { logOut } from 'holdfast/browser';
import { Observable } from './observable.js';
import { hasCode } from './errors.js';
import { GATEWAY_URL } from './route.js';
import { namesUnder, readStored, writeStored } from './storage.js';

const RETRY_MS = 1000;

/** Each code has a name of its own in storage, so that tabs can't overwrite each other's. */
const [OWN, ENDING] = ['login.', 'logout.'];

/** The logout codes that the gateway has yet to take. */
export const unrevoked = new Observable<string[]>([]);

/** Notes a login that was made for this browser, which a logout ends even if a later one has replaced it. */
export function noteOwnLogin(code: string, expiresAt = Infinity): void {
  for (const each of namesUnder(OWN))
    if (Number(readStored(OWN + each)) < Date.now()) writeStored(OWN + each);
  writeStored(OWN + code, String(expiresAt));
}

export function isOwnLogin(code: string | undefined): boolean {
  return readStored(OWN + code) !== undefined;
}

async function revoke(code: string): Promise<void> {
  if (unrevoked.get().includes(code)) return;
  writeStored(ENDING + code, '');
  writeStored(OWN + code);
  unrevoked.set([...unrevoked.get(), code]);
  const attempt = (): Promise<boolean> =>
    logOut({ url: GATEWAY_URL, code }).then(
      () => true,
      // The gateway no longer has that token.
      (error: unknown) => hasCode(error, 'unauthenticated'),
    );
  while (!(await attempt())) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  writeStored(ENDING + code);
  unrevoked.set(unrevoked.get().filter((each) => each !== code));
}

/** Revokes every login that was made for this browser, and the token of `code`. */
export function revokeLogins(code: string | undefined): void {
  for (const each of [...namesUnder(OWN), ...(code ? [code] : [])]) void revoke(each);
}

/** Takes up those that another tab, or an earlier page, began. */
export function resumeRevocations(): void {
  for (const code of namesUnder(ENDING)) void revoke(code);
}
