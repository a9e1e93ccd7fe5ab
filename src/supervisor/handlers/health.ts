// A supervisor's health check, for a service manager or a container's.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';

/** It says only "ok" or what is wrong, and only on loopback. */
export async function serveHealth(
  port: number,
  problem: () => Promise<string | undefined>,
): Promise<Server> {
  const server = createServer(async ({ url }, response) => {
    if (url !== '/healthz' && url !== '/readyz') return void response.writeHead(404).end();
    const found = await problem();
    response
      .writeHead(found ? 503 : 200, { 'content-type': 'text/plain' })
      .end(`${found ?? 'ok'}\n`);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}
