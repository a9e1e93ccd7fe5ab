// The login state: gets a token from the URL or from storage, connects with it, and logs out.
import { connect, redeem, type Client } from 'holdfast/browser';
import { Observable } from './observable.js';
import { lastError, hasCode, messageOf, notices, Refusal } from './errors.js';
import { Overview } from './overview.js';
import { sleep } from './timers.js';
import { noteOwnLogin, resumeRevocations, revokeLogins } from './revocations.js';
import { GATEWAY_URL, HOME, replaceAddress, sessionHref } from './route.js';
import { clearTab, readStored, writeStored } from './storage.js';

const RETRY_MS = 1000;

/** A token and a one-time code have the same form. */
const TOKEN_OR_CODE = /^hf_[0-9a-f]{12}_[0-9a-f]{64}$/;

const NEITHER_TOKEN_NOR_CODE =
  'That token or code is wrong, used, revoked or expired. “holdfast open” makes a new address.';

/** What a logged-in page's components share. */
export interface AppState {
  client: Client;
  overview: Overview;
  /** What the token allows, so that the page offers nothing else. `browse` is false for a link. */
  can: Record<'approve' | 'operate' | 'administer' | 'browse', boolean>;
}

type LoginState =
  | { stage: 'connecting' }
  | { stage: 'out'; reason?: string; logoutMessage?: string }
  | { stage: 'in'; app: AppState };

export const login = new Observable<LoginState>({ stage: 'connecting' });

/** Set while calls get no reply, with the cause. */
export const connectionError = new Observable<string | undefined>(undefined);

let current = new AbortController();

/**
 * A storage key whose value changes with each logout in this browser. A tab that missed the logout
 * detects it by comparing the value with its own copy.
 */
const LOGOUT_MARK = 'logoutMark';

/** A link's token is stored per tab, so that opening a link does not replace a login. */
function storedToken(): string | undefined {
  return readStored('link', 'sessionStorage') ?? readStored('token');
}

function storeToken(name: 'token' | 'link', token?: string, logoutCode?: string): void {
  const storage = name === 'link' ? 'sessionStorage' : 'localStorage';
  writeStored(name, token, storage);
  writeStored('logoutCode', logoutCode, storage);
}

/** Whether this tab shows a shared link, as opposed to a person's login. */
export function isGuest(): boolean {
  const state = login.get();
  if (state.stage === 'in') return !state.app.can.browse;
  return (
    Boolean(readStored('link', 'sessionStorage')) && !readStored('logoutCode', 'sessionStorage')
  );
}

/** Returns the logout code of this tab's token, even while the tab cannot connect. */
export function logoutCode(): string | undefined {
  const state = login.get();
  if (state.stage === 'in') return state.app.client.login?.logoutCode;
  return readStored(
    'logoutCode',
    readStored('link', 'sessionStorage') ? 'sessionStorage' : 'localStorage',
  );
}

/** Enters a state, and aborts the previous state's connection. Returns the new state's signal. */
function enter(state: LoginState): AbortSignal {
  current.abort();
  current = new AbortController();
  connectionError.set(undefined);
  login.set(state);
  return current.signal;
}

async function retryWhileUnavailable<T>(
  attempt: () => Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  for (; ; await sleep(RETRY_MS, signal)) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error;
      connectionError.set(messageOf(error));
    }
  }
}

function handleLoginError(error: unknown, token?: string): void {
  const [state, reason] = [login.get(), messageOf(error)];
  if (!hasCode(error, 'unauthenticated')) return void enter({ stage: 'out', reason });
  const { expiresAt = Infinity } = (state.stage === 'in' && state.app.client.login) || {};
  // A revoked token's drafts are erased. An expired token's drafts are kept for the next login.
  const revoked = token !== undefined && expiresAt > Date.now();
  const wasStored = state.stage === 'in' || token === storedToken();
  if (readStored('token') === token) storeToken('token');
  storeToken('link');
  enter({ stage: 'out', reason });
  if (revoked && wasStored) clearLoginData();
}

function clearLoginData(): void {
  const seen = readStored(LOGOUT_MARK, 'sessionStorage');
  clearTab();
  writeStored(LOGOUT_MARK, seen, 'sessionStorage');
  lastError.set(undefined);
}

/** A drain is no outage. A start that waited for its end could run long after the person gave up. */
function retryIf({ details }: { details?: Record<string, unknown> }): boolean {
  return details?.cause !== 'draining';
}

async function logIn(
  token: string,
  { fromLink = false, fromCode = false, mayBeCode = false } = {},
): Promise<void> {
  const signal = enter({ stage: 'connecting' });
  const onTrouble = (cause: string | undefined): void => {
    if (!signal.aborted) connectionError.set(cause);
  };
  const onUnauthenticated = (error: unknown): void => {
    if (!signal.aborted) handleLoginError(error, token);
  };
  try {
    const client = await retryWhileUnavailable(
      () => connect({ url: GATEWAY_URL, token, retryForMs: Infinity, retryIf, onTrouble }),
      signal,
    );
    // Checked first, or storing the token would undo a logout that this tab has not seen yet.
    syncLogout();
    if (signal.aborted) return await client.close();
    signal.addEventListener('abort', () => void client.close());
    const { role = 'viewer', sessionId, logoutCode: code, expiresAt } = client.login ?? {};
    const forThisTab = fromLink || sessionId !== undefined;
    if (!forThisTab) storeToken('link');
    storeToken(forThisTab ? 'link' : 'token', token, code);
    if (fromCode && code) noteOwnLogin(code, expiresAt);
    if (sessionId) replaceAddress(sessionHref(sessionId));
    const can = {
      approve: role !== 'viewer',
      operate: role === 'operator' || role === 'admin',
      administer: role === 'admin',
      browse: sessionId === undefined,
    };
    const overview = new Overview(client, signal, onUnauthenticated);
    if (can.browse) overview.start();
    connectionError.set(undefined);
    login.set({ stage: 'in', app: { client, overview, can } });
  } catch (error) {
    if (mayBeCode && !signal.aborted && hasCode(error, 'unauthenticated'))
      await logInByCode(token, new Refusal(NEITHER_TOKEN_NOR_CODE));
    else onUnauthenticated(error);
  }
}

function logOutTab(logoutMessage: string): void {
  notices.set([]);
  enter({ stage: 'out', logoutMessage });
  clearLoginData();
  writeStored(LOGOUT_MARK, readStored(LOGOUT_MARK) ?? '', 'sessionStorage');
  replaceAddress(HOME);
}

/** Ends the login in every tab. A pasted token is revoked only if `revoke` is set. */
export function logOut({ revoke }: { revoke: boolean }): void {
  if (isGuest())
    return logOutTab('This tab has forgotten the link. It still works for all who have it.');
  const code = revoke ? logoutCode() : undefined;
  revokeLogins(code);
  storeToken('token');
  writeStored(LOGOUT_MARK, crypto.getRandomValues(new Uint32Array(2)).join('-'));
  logOutTab(
    code
      ? 'You are logged out, and the token is revoked.'
      : 'This browser has forgotten the token. It stays valid until it is revoked or expires.',
  );
}

/** Logs this tab out if another tab has logged out since the last check. */
function syncLogout(): void {
  const [mark = '', seen] = [readStored(LOGOUT_MARK), readStored(LOGOUT_MARK, 'sessionStorage')];
  writeStored(LOGOUT_MARK, mark, 'sessionStorage');
  resumeRevocations();
  if (seen !== undefined && seen !== mark && !isGuest())
    logOutTab('You were logged out in another tab.');
}

/** `refusal` replaces the gateway's reason for rejecting the code. */
async function logInByCode(code: string, refusal?: Refusal): Promise<void> {
  const signal = enter({ stage: 'connecting' });
  try {
    const token = await retryWhileUnavailable(() => redeem({ url: GATEWAY_URL, code }), signal);
    signal.throwIfAborted();
    await logIn(token, { fromCode: true });
  } catch (error) {
    if (signal.aborted) return;
    // A login URL that is opened twice has a used code, so reuse the token that the code produced.
    const token = readStored('token');
    if (token?.startsWith(code.replace(/[^_]*$/, ''))) await logIn(token);
    else handleLoginError((hasCode(error, 'unauthenticated') && refusal) || error);
  }
}

/**
 * Removes a code or token from the URL at once, and logs in with it. Returns whether there was one.
 */
function logInByAddress(fragment = location.hash): boolean {
  const given = new URLSearchParams(fragment.replace(/^[^#]*#/, ''));
  const [code, token, session] = ['code', 'token', 'session'].map((name) => given.get(name));
  if (!code && !token) return false;
  replaceAddress(session ? sessionHref(session) : HOME);
  void (code ? logInByCode(code) : logIn(token ?? '', { fromLink: true }));
  return true;
}

/** Logs in with a login URL, a link, a code or a token. Returns false if the text is none of those. */
export function logInByPaste(text: string): boolean {
  // A terminal may have wrapped the line.
  const given = text.replace(/\s/g, '');
  if (logInByAddress(given)) return true;
  if (!TOKEN_OR_CODE.test(given)) return false;
  void logIn(given, { mayBeCode: true });
  return true;
}

export function startLogin(): void {
  // Read first, because a missed logout replaces the URL.
  const { hash } = location;
  syncLogout();
  addEventListener('storage', ({ key }) => {
    if (key?.endsWith(LOGOUT_MARK)) syncLogout();
  });
  addEventListener('pageshow', ({ persisted }) => {
    if (persisted) syncLogout();
  });
  addEventListener('hashchange', () => logInByAddress());
  if (logInByAddress(hash)) return;
  const token = storedToken();
  if (token) void logIn(token, { fromLink: token !== readStored('token') });
  else if (login.get().stage !== 'out') enter({ stage: 'out' });
}
