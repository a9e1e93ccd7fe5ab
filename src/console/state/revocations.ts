// Revokes the tokens of ended logins, retrying for as long as the gateway is unreachable. Only
// logout codes are stored for this, since they can do nothing but revoke.
import { logOut } from 'holdfast/browser';
import { Observable } from './observable.js';
import { hasCode } from './errors.js';
import { GATEWAY_URL } from './route.js';
import { namesUnder, readStored, writeStored } from './storage.js';

const RETRY_MS = 1000;

/** Each code has its own storage key, so that tabs cannot overwrite each other's codes. */
const [OWN_LOGIN_PREFIX, PENDING_LOGOUT_PREFIX] = ['login.', 'logout.'];

/** The logout codes that the gateway has not accepted yet. */
export const unrevoked = new Observable<string[]>([]);

/** Records a login made for this browser. A logout revokes it even if a later login replaced it. */
export function noteOwnLogin(code: string, expiresAt = Infinity): void {
  for (const each of namesUnder(OWN_LOGIN_PREFIX))
    if (Number(readStored(OWN_LOGIN_PREFIX + each)) < Date.now())
      writeStored(OWN_LOGIN_PREFIX + each);
  writeStored(OWN_LOGIN_PREFIX + code, String(expiresAt));
}

export function isOwnLogin(code: string | undefined): boolean {
  return readStored(OWN_LOGIN_PREFIX + code) !== undefined;
}

async function revoke(code: string): Promise<void> {
  if (unrevoked.get().includes(code)) return;
  writeStored(PENDING_LOGOUT_PREFIX + code, '');
  writeStored(OWN_LOGIN_PREFIX + code);
  unrevoked.set([...unrevoked.get(), code]);
  const attempt = (): Promise<boolean> =>
    logOut({ url: GATEWAY_URL, code }).then(
      () => true,
      // The gateway no longer has the token, so there is nothing left to revoke.
      (error: unknown) => hasCode(error, 'unauthenticated'),
    );
  while (!(await attempt())) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  writeStored(PENDING_LOGOUT_PREFIX + code);
  unrevoked.set(unrevoked.get().filter((each) => each !== code));
}

/** Revokes every login that was made for this browser, and the token of `code`. */
export function revokeLogins(code: string | undefined): void {
  for (const each of [...namesUnder(OWN_LOGIN_PREFIX), ...(code ? [code] : [])]) void revoke(each);
}

/** Resumes the revocations that another tab or an earlier page load started. */
export function resumeRevocations(): void {
  for (const code of namesUnder(PENDING_LOGOUT_PREFIX)) void revoke(code);
}
