// Loads the gateway's TLS certificate and key. Errors name the setting at fault.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { messageOf } from '../protocol/errors.js';
import { SettingsError, type Settings } from './settings.js';

export interface Certificate {
  cert: Buffer;
  key: Buffer;
  /** Whether the certificate is valid for a host name or an IP address. */
  covers(host: string): boolean;
}

function readPem<T>(
  setting: string,
  path: string,
  expected: string,
  parse: (pem: Buffer) => T,
): [Buffer, T] {
  let pem: Buffer;
  try {
    pem = readFileSync(path);
  } catch (error) {
    throw new SettingsError(`${setting} can't be read: ${messageOf(error)}`);
  }
  try {
    return [pem, parse(pem)];
  } catch {
    throw new SettingsError(`${setting} is ${path}, which is not ${expected} in PEM`);
  }
}

export function gatewayCertificate(settings: Settings): Certificate | undefined {
  const { 'gateway.cert': certPath, 'gateway.key': keyPath } = settings;
  if (!certPath && !keyPath) return undefined;
  if (!certPath || !keyPath)
    throw new SettingsError('TLS needs both gateway.cert and gateway.key.');
  const [cert, parsed] = readPem(
    'gateway.cert',
    certPath,
    'a certificate',
    (pem) => new X509Certificate(pem),
  );
  const [key, privateKey] = readPem('gateway.key', keyPath, 'an unencrypted key', createPrivateKey);
  if (!parsed.checkPrivateKey(privateKey))
    throw new SettingsError(`gateway.key is ${keyPath}, which is not the key of ${certPath}`);
  const covers = (host: string): boolean =>
    (isIP(host) ? parsed.checkIP(host) : parsed.checkHost(host)) !== undefined;
  return { cert, key, covers };
}
