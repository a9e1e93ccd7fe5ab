// Gets a token, from the address or from storage, and keeps the page connected with it.
import { connect, redeem, type Client } from 'holdfast/browser';
import { Cell } from './cell.js';
import { hasCode, messageOf } from './errors.js';
import { Overview } from './overview.js';
import { pause } from './pacing.js';
import { HOME, replaceAddress, sessionHref } from './route.js';
import { recall, remember } from './stored.js';

const RETRY_MS = 1000;

export const GATEWAY_URL = location.origin + location.pathname;

/** A logged-in page. */
export interface Visit {
  client: Client;
  overview: Overview;
  /** What the token allows, so that nothing else is offered. `roam` is to see more than one session. */
  may: Record<'approve' | 'operate' | 'administer' | 'roam', boolean>;
}

type LoginState =
  { stage: 'connecting' } | { stage: 'out'; reason?: string } | { stage: 'in'; visit: Visit };

export const login = new Cell<LoginState>({ stage: 'connecting' });

/** Why calls are going unanswered. */
export const trouble = new Cell<string | undefined>(undefined);

let current = new AbortController();

/** A link is for one tab, so that opening one does not end a login. */
function storedToken(): string | undefined {
  return recall('link', 'sessionStorage') ?? recall('token');
}

function begin(state: LoginState): AbortSignal {
  current.abort();
  current = new AbortController();
  trouble.set(undefined);
  login.set(state);
  return current.signal;
}

async function patiently<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (; ; await pause(RETRY_MS, signal)) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error;
      trouble.set(messageOf(error));
    }
  }
}

function refuse(error: unknown, token?: string): void {
  if (hasCode(error, 'unauthenticated')) {
    if (recall('token') === token) remember('token');
    remember('link', undefined, 'sessionStorage');
  }
  begin({ stage: 'out', reason: messageOf(error) });
}

export async function logIn(token: string, { fromLink = false } = {}): Promise<void> {
  const signal = begin({ stage: 'connecting' });
  const onTrouble = (cause: string | undefined): void =>
    void (signal.aborted || trouble.set(cause));
  const onRefused = (error: unknown): void => void (signal.aborted || refuse(error, token));
  try {
    const client = await patiently(
      () => connect({ url: GATEWAY_URL, token, retryForMs: Infinity, onTrouble }),
      signal,
    );
    if (signal.aborted) return await client.close();
    signal.addEventListener('abort', () => void client.close());
    const { role = 'viewer', sessionId } = client.login ?? {};
    const forThisTab = fromLink || sessionId !== undefined;
    remember('link', forThisTab ? token : undefined, 'sessionStorage');
    if (!forThisTab) remember('token', token);
    if (sessionId) replaceAddress(sessionHref(sessionId));
    const may = {
      approve: role !== 'viewer',
      operate: role === 'operator' || role === 'admin',
      administer: role === 'admin',
      roam: sessionId === undefined,
    };
    const overview = new Overview(client, signal, onRefused);
    if (may.roam) overview.start();
    trouble.set(undefined);
    login.set({ stage: 'in', visit: { client, overview, may } });
  } catch (error) {
    onRefused(error);
  }
}

export function logOut(): void {
  if (recall('link', 'sessionStorage')) remember('link', undefined, 'sessionStorage');
  else remember('token');
  begin({ stage: 'out' });
}

async function logInByCode(code: string): Promise<void> {
  const signal = begin({ stage: 'connecting' });
  try {
    await logIn(await patiently(() => redeem({ url: GATEWAY_URL, code }), signal));
  } catch (error) {
    if (signal.aborted) return;
    // An address that is opened twice leads to the login that it made.
    const token = recall('token');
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
  addEventListener('hashchange', () => logInByAddress());
  if (logInByAddress()) return;
  const token = storedToken();
  if (token) void logIn(token, { fromLink: token !== recall('token') });
  else begin({ stage: 'out' });
}
