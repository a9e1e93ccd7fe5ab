// Serves the supervisor's HTTP health check, for a service manager or a container runtime.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';

/** Listens on loopback only. The reply is "ok", or status 503 with the text from `findProblem`. */
export async function serveHealth(
  port: number,
  findProblem: () => Promise<string | undefined>,
): Promise<Server> {
  const server = createServer(async ({ url }, response) => {
    if (url !== '/healthz' && url !== '/readyz') return void response.writeHead(404).end();
    const problem = await findProblem();
    response
      .writeHead(problem ? 503 : 200, { 'content-type': 'text/plain' })
      .end(`${problem ?? 'ok'}\n`);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}
