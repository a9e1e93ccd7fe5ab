// Authenticates a gateway to the client. Without TLS, any program could be listening at the
// gateway's address, so the server must prove that it knows the token's hash before it gets the
// token.
import { HoldfastError } from '../protocol/errors.js';
import { identityText } from '../protocol/frames.js';

const utf8 = new TextEncoder();

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/**
 * Browsers offer no `crypto.subtle` to a remote page without TLS. The check is skipped there, since
 * the token crosses the network unencrypted anyway.
 */
export function needsIdentity(address: string): boolean {
  return !/^(?:https|wss):/.test(address) && crypto.subtle !== undefined;
}

/** Returns the params for `identify`, and the proof that the real gateway will reply with. */
export async function identityChallenge(
  token: string,
): Promise<{ params: { tokenId: string; nonce: string }; proof: string }> {
  const tokenId = /^hf_([0-9a-f]{12})_[0-9a-f]{64}$/.exec(token)?.[1];
  if (!tokenId)
    throw new HoldfastError(
      'unauthenticated',
      'The token is wrong. Check that all of it was copied.',
    );
  const { subtle } = crypto;
  const nonce = hex(crypto.getRandomValues(new Uint8Array(16)));
  const hash = await subtle.digest('SHA-256', utf8.encode(token));
  const key = await subtle.importKey('raw', hash, { name: 'HMAC', hash: 'SHA-256' }, false, [
    'sign',
  ]);
  const proof = await subtle.sign('HMAC', key, utf8.encode(identityText(nonce)));
  return { params: { tokenId, nonce }, proof: hex(new Uint8Array(proof)) };
}
