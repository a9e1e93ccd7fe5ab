// Parses a WebSocket's handshake: the protocol version, the token, and the device's signature.
import { createHash, createPublicKey, verify } from 'node:crypto';
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { FRAME_PROTOCOL, LATEST_FRAME_PROTOCOL } from '../../protocol/frames.js';
import { invalidParams } from '../../protocol/parse-call.js';

const CLOCK_SKEW_MS = 120_000;

/** The role that a client signs when its request names none. */
const DEFAULT_ROLE = 'operator';

const versions = z.object({ minProtocol: z.number(), maxProtocol: z.number() });

const connectParams = z.object({
  client: z.object({
    id: z.string(),
    version: z.string(),
    platform: z.string(),
    mode: z.string(),
    deviceFamily: z.string().nullish(),
  }),
  caps: z.unknown().optional(),
  role: z.string().nullish(),
  scopes: z.array(z.string()).nullish(),
  auth: z.object({ token: z.string().nullish() }).nullish(),
  device: z
    .object({
      id: z.string(),
      publicKey: z.string(),
      signature: z.string(),
      signedAt: z.number(),
      nonce: z.string(),
    })
    .nullish(),
});

const identifyParams = z.object({
  tokenId: z.string().regex(/^[0-9a-f]{12}$/),
  nonce: z.string().min(16).max(128),
});

type Connect = z.infer<typeof connectParams>;

export interface Handshake {
  /** Not verified yet. */
  token?: string;
  deviceId?: string;
  protocol: number;
  /** OpenClaw's name for the kind of client. It grants no permissions. */
  role: string;
  /**
   * The client is OpenClaw's or a similarly recent one, and may reject a hello with unknown fields.
   */
  rejectsUnknownFields: boolean;
}

export class ProtocolMismatchError extends Error {}

class DeviceProofError extends HoldfastError {}

function invalidProof(problem: string): HoldfastError {
  return new DeviceProofError(
    'unauthenticated',
    `The device's signature was rejected: ${problem}.`,
  );
}

/** Returns every text that a valid client may have signed, in OpenClaw's formats v2 and v3. */
function signedTexts(
  { client, role, scopes, auth }: Connect,
  device: NonNullable<Connect['device']>,
): string[] {
  const normalize = (text?: string | null): string =>
    (text ?? '').trim().replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const roles = typeof role === 'string' ? [role] : [DEFAULT_ROLE, ''];
  return roles.flatMap((each) => {
    const common = [
      device.id,
      client.id,
      client.mode,
      each,
      (scopes ?? []).join(','),
      device.signedAt,
      auth?.token ?? '',
      device.nonce,
    ];
    return [
      ['v2', ...common].join('|'),
      ['v3', ...common, normalize(client.platform), normalize(client.deviceFamily)].join('|'),
    ];
  });
}

/** Returns the device's id if its signature is valid, or undefined if the client sent no device. */
function verifyDevice(connect: Connect, nonce: string): string | undefined {
  const { device } = connect;
  if (!device) return undefined;
  if (!/^[\w-]{43}$/.test(device.publicKey))
    throw invalidProof('publicKey is not 32 bytes in unpadded base64url');
  const raw = Buffer.from(device.publicKey, 'base64url');
  if (createHash('sha256').update(raw).digest('hex') !== device.id)
    throw invalidProof('id is not the hash of publicKey');
  if (device.nonce !== nonce) throw invalidProof("nonce is not this connection's");
  if (Math.abs(Date.now() - device.signedAt) > CLOCK_SKEW_MS)
    throw invalidProof('signedAt is not within two minutes');
  const key = createPublicKey({
    format: 'jwk',
    key: { kty: 'OKP', crv: 'Ed25519', x: raw.toString('base64url') },
  });
  const signature = Buffer.from(device.signature, 'base64url');
  if (signedTexts(connect, device).some((text) => verify(null, Buffer.from(text), key, signature)))
    return device.id;
  throw invalidProof('the signature is wrong');
}

export function readIdentify(params: object): z.infer<typeof identifyParams> {
  const parsed = identifyParams.safeParse(params);
  if (!parsed.success) throw invalidParams('identify', parsed.error);
  return parsed.data;
}

export function readConnect(params: object, nonce: string): Handshake {
  const range = versions.safeParse(params);
  if (!range.success) throw invalidParams('connect', range.error);
  const { minProtocol, maxProtocol } = range.data;
  const supported = [FRAME_PROTOCOL, LATEST_FRAME_PROTOCOL].filter(
    (each) => minProtocol <= each && each <= maxProtocol,
  );
  if (supported.length === 0)
    throw new ProtocolMismatchError(
      `This gateway speaks protocols ${FRAME_PROTOCOL} and ${LATEST_FRAME_PROTOCOL}.`,
    );
  const connect = connectParams.safeParse(params);
  if (!connect.success) throw invalidParams('connect', connect.error);
  const { auth, caps, role } = connect.data;
  const rejectsUnknownFields = caps !== undefined || !supported.includes(FRAME_PROTOCOL);
  return {
    token: auth?.token ?? undefined,
    deviceId: verifyDevice(connect.data, nonce),
    protocol: rejectsUnknownFields ? Math.max(...supported) : FRAME_PROTOCOL,
    role: role || DEFAULT_ROLE,
    rejectsUnknownFields,
  };
}

/**
 * OpenClaw's client stops reconnecting only when `details.code` is one that it knows to be final.
 */
export function rejectionDetails(thrown: unknown, handshake: Handshake | undefined): object {
  if (thrown instanceof ProtocolMismatchError)
    return { code: 'PROTOCOL_MISMATCH', expectedProtocol: LATEST_FRAME_PROTOCOL };
  if (!(thrown instanceof HoldfastError) || thrown.code !== 'unauthenticated') return {};
  if (thrown instanceof DeviceProofError) return { code: 'DEVICE_AUTH_INVALID' };
  return { code: handshake && !handshake.token ? 'AUTH_TOKEN_MISSING' : 'AUTH_TOKEN_MISMATCH' };
}
