// Without TLS, anything may be listening at a gateway's address, as while the gateway is down. So it
// is asked to prove that it has the token's hash before it is sent the token.
import { HoldfastError } from '../protocol/errors.js';
import { identityText } from '../protocol/frames.js';

const utf8 = new TextEncoder();

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A page from another machine, without TLS, has no `subtle`. Its token crosses the network in the clear anyway. */
export function needsIdentity(address: string): boolean {
  return !/^(?:https|wss):/.test(address) && crypto.subtle !== undefined;
}

/** The params of `identify`, and the proof with which the token's own gateway answers. */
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
