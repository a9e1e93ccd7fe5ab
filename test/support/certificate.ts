// TLS certificates for tests.
import { execFileSync } from 'node:child_process';

/** Creates a self-signed certificate for loopback, which also serves as its own CA. */
export function makeCertificate(scratch) {
  const [cert, key] = [scratch.path('cert.pem'), scratch.path('key.pem')];
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test';
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  execFileSync('openssl', [...request.split(' '), ...names, '-out', cert, '-keyout', key], {
    stdio: 'ignore',
  });
  return { cert, key };
}
