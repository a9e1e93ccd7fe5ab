// Gets a token, from the address or from storage, and keeps the page connected with it.
import { connect, redeem, type Client } from 'holdfast/browser';
import { Observable } from './observable.js';
import { lastError, hasCode, messageOf, notices } from './errors.js';
import { Overview } from './overview.js';
import { sleep } from './timers.js';
import { noteOwnLogin, resumeRevocations, revokeLogins } from './revocations.js';
import { GATEWAY_URL, HOME, replaceAddress, sessionHref } from './route.js';
import { dismissed, clearTab, readStored, writeStored } from './storage.js';

const RETRY_MS = 1000;

/** A logged-in page. */
export interface AppState {
  client: Client;
  overview: Overview;
  /** What the token allows, so that nothing else is offered. `roam` is to see more than one session. */
  may: Record<'approve' | 'operate' | 'administer' | 'roam', boolean>;
}

type LoginState =
  | { stage: 'connecting' }
  | { stage: 'out'; reason?: string; farewell?: string }
  | { stage: 'in'; visit: AppState };

export const login = new Observable<LoginState>({ stage: 'connecting' });

/** Why calls are going unanswered. */
export const connectionError = new Observable<string | undefined>(undefined);

let current = new AbortController();

/** Changes with each logout in this browser. A tab that was asleep or closed meanwhile tells by its own copy. */
const LOGOUT_MARK = 'logoutMark';

/** A link is for one tab, so that opening one does not end a login. */
function storedToken(): string | undefined {
  return readStored('link', 'sessionStorage') ?? readStored('token');
}

function keep(name: 'token' | 'link', token?: string, logoutCode?: string): void {
  const shelf = name === 'link' ? 'sessionStorage' : 'localStorage';
  writeStored(name, token, shelf);
  writeStored('logoutCode', logoutCode, shelf);
}

/** This tab shows a shared link, which is nobody's login. */
export function isGuest(): boolean {
  const state = login.get();
  if (state.stage === 'in') return !state.visit.may.roam;
  return (
    Boolean(readStored('link', 'sessionStorage')) && !readStored('logoutCode', 'sessionStorage')
  );
}

/** Of this tab's token, even while it can't connect. */
export function logoutCode(): string | undefined {
  const state = login.get();
  if (state.stage === 'in') return state.visit.client.login?.logoutCode;
  return readStored(
    'logoutCode',
    readStored('link', 'sessionStorage') ? 'sessionStorage' : 'localStorage',
  );
}

function begin(state: LoginState): AbortSignal {
  current.abort();
  current = new AbortController();
  connectionError.set(undefined);
  login.set(state);
  return current.signal;
}

async function patiently<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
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

function refuse(error: unknown, token?: string): void {
  const [state, reason] = [login.get(), messageOf(error)];
  if (!hasCode(error, 'unauthenticated')) return void begin({ stage: 'out', reason });
  const { expiresAt = Infinity } = (state.stage === 'in' && state.visit.client.login) || {};
  // It was ended from elsewhere. One that has only expired keeps its drafts for the next login.
  const revoked = token !== undefined && expiresAt > Date.now();
  const wasKept = state.stage === 'in' || token === storedToken();
  if (readStored('token') === token) keep('token');
  keep('link');
  begin({ stage: 'out', reason });
  if (revoked && wasKept) forget();
}

function forget(): void {
  const seen = readStored(LOGOUT_MARK, 'sessionStorage');
  clearTab();
  writeStored(LOGOUT_MARK, seen, 'sessionStorage');
  lastError.set(undefined);
}

export async function logIn(
  token: string,
  { fromLink = false, fromCode = false } = {},
): Promise<void> {
  const signal = begin({ stage: 'connecting' });
  const onTrouble = (cause: string | undefined): void =>
    void (signal.aborted || connectionError.set(cause));
  const onRefused = (error: unknown): void => void (signal.aborted || refuse(error, token));
  try {
    const client = await patiently(
      () => connect({ url: GATEWAY_URL, token, retryForMs: Infinity, onTrouble }),
      signal,
    );
    // Else a logout that this tab has yet to hear of would be undone by storing the token.
    followLogout();
    if (signal.aborted) return await client.close();
    signal.addEventListener('abort', () => void client.close());
    const { role = 'viewer', sessionId, logoutCode: code, expiresAt } = client.login ?? {};
    const forThisTab = fromLink || sessionId !== undefined;
    if (!forThisTab) keep('link');
    keep(forThisTab ? 'link' : 'token', token, code);
    if (fromCode && code) noteOwnLogin(code, expiresAt);
    if (sessionId) replaceAddress(sessionHref(sessionId));
    const may = {
      approve: role !== 'viewer',
      operate: role === 'operator' || role === 'admin',
      administer: role === 'admin',
      roam: sessionId === undefined,
    };
    const overview = new Overview(client, signal, onRefused);
    if (may.roam) overview.start();
    connectionError.set(undefined);
    login.set({ stage: 'in', visit: { client, overview, may } });
  } catch (error) {
    onRefused(error);
  }
}

function endTab(farewell: string): void {
  notices.set([]);
  begin({ stage: 'out', farewell });
  forget();
  writeStored(LOGOUT_MARK, readStored(LOGOUT_MARK) ?? '', 'sessionStorage');
  replaceAddress(HOME);
}

/** Ends the login in every tab, and revokes it. A pasted token is left valid unless `revoke` is set. */
export function logOut({ revoke }: { revoke: boolean }): void {
  if (isGuest())
    return endTab('This tab has forgotten the link. It still works for all who have it.');
  const code = revoke ? logoutCode() : undefined;
  revokeLogins(code);
  keep('token');
  dismissed.set('');
  writeStored(LOGOUT_MARK, crypto.getRandomValues(new Uint32Array(2)).join('-'));
  endTab(
    code
      ? 'You are logged out, and the token is revoked.'
      : 'This browser has forgotten the token. It stays valid until it is revoked or expires.',
  );
}

/** Ends this tab too if there has been a logout since it last looked. */
function followLogout(): void {
  const [mark = '', seen] = [readStored(LOGOUT_MARK), readStored(LOGOUT_MARK, 'sessionStorage')];
  writeStored(LOGOUT_MARK, mark, 'sessionStorage');
  resumeRevocations();
  if (seen !== undefined && seen !== mark && !isGuest())
    endTab('You were logged out in another tab.');
}

async function logInByCode(code: string): Promise<void> {
  const signal = begin({ stage: 'connecting' });
  try {
    const token = await patiently(() => redeem({ url: GATEWAY_URL, code }), signal);
    signal.throwIfAborted();
    await logIn(token, { fromCode: true });
  } catch (error) {
    if (signal.aborted) return;
    // An address that is opened twice leads to the login that it made.
    const token = readStored('token');
    if (token?.startsWith(code.replace(/[^_]*$/, ''))) await logIn(token);
    else refuse(error);
  }
}

/** Takes a code or a token out of the address, at once. Gives whether there was one. */
export function logInByAddress(fragment = location.hash): boolean {
  const given = new URLSearchParams(fragment.replace(/^[^#]*#/, ''));
  const [code, token, session] = ['code', 'token', 'session'].map((name) => given.get(name));
  if (!code && !token) return false;
  replaceAddress(session ? sessionHref(session) : HOME);
  void (code ? logInByCode(code) : logIn(token ?? '', { fromLink: true }));
  return true;
}

export function startLogin(): void {
  // A logout that this tab missed takes it home.
  const { hash } = location;
  followLogout();
  addEventListener('storage', ({ key }) => key?.endsWith(LOGOUT_MARK) && followLogout());
  addEventListener('pageshow', ({ persisted }) => persisted && followLogout());
  addEventListener('hashchange', () => logInByAddress());
  if (logInByAddress(hash)) return;
  const token = storedToken();
  if (token) void logIn(token, { fromLink: token !== readStored('token') });
  else if (login.get().stage !== 'out') begin({ stage: 'out' });
}
