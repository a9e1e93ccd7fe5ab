// Builds the reply to a WebSocket's `connect`, in the shape of OpenClaw's `hello-ok`. OpenClaw is
// another project, whose client can connect to this gateway: see "OpenClaw's client" in
// docs/gateway.md.
import type { StoredToken } from '../../bus/token-store.js';
import { MAX_FRAME_BYTES } from '../../protocol/frames.js';
import { METHODS } from '../../protocol/methods.js';
import { version } from '../../system/installation.js';
import { logoutCodeOf } from '../auth/token-authenticator.js';
import type { Handshake } from './handshake.js';
import { CANCEL_METHOD } from './open-requests.js';
import { PTY_METHODS } from './pty-sessions.js';
import { STREAM_METHODS } from './subscriptions.js';
import { MAX_BUFFERED_BYTES } from './frame-writer.js';

export const TICK_MS = 30_000;

const FEATURES = {
  methods: [...Object.keys(METHODS), ...STREAM_METHODS, ...PTY_METHODS, CANCEL_METHOD],
  events: [
    ...['connect.challenge', 'tick', 'shutdown'],
    ...['session.output', 'session.event', 'stream.end', 'pty.output', 'pty.exit'],
  ],
};

const POLICY = {
  maxPayload: MAX_FRAME_BYTES,
  maxBufferedBytes: MAX_BUFFERED_BYTES,
  tickIntervalMs: TICK_MS,
};

const ALL_SCOPES = ['operator.read', 'operator.approvals', 'operator.write', 'operator.admin'];

/** Each role as OpenClaw scopes, from which OpenClaw's clients decide which actions to offer. */
const SCOPES: Record<StoredToken['role'], string[]> = {
  viewer: ['operator.read'],
  approver: ['operator.read', 'operator.approvals'],
  operator: ALL_SCOPES,
  admin: ALL_SCOPES,
};

function loginOf(token: StoredToken, deviceId: string | undefined): object {
  const { tokenId, owner, role, sessionId, caller, expiresAt } = token;
  const logoutCode = sessionId ? undefined : logoutCodeOf(token);
  return { tokenId, owner, role, sessionId, caller, expiresAt, deviceId, logoutCode };
}

export function helloFor(
  { protocol, role: clientRole, deviceId, rejectsUnknownFields }: Handshake,
  token: StoredToken,
  connId: string,
): object {
  return {
    type: 'hello-ok',
    protocol,
    server: { version: version(), connId },
    features: FEATURES,
    // The role that the client claimed is only echoed. Its permissions come from the token's role.
    auth: { role: clientRole, scopes: SCOPES[token.role] },
    snapshot: {
      // OpenClaw's schema requires these. Holdfast reports no presence, and serves health over
      // HTTP.
      ...{ presence: [], health: {}, stateVersion: { presence: 0, health: 0 } },
      uptimeMs: Math.round(performance.now()),
      ...(!rejectsUnknownFields && loginOf(token, deviceId)),
    },
    policy: POLICY,
  };
}
