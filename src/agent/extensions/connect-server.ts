// Tests an MCP server: connects, lists its tools and disconnects. Agents
// do not report a server that fails.
import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ListToolsResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../../protocol/errors.js';
import type { McpServer } from '../../protocol/tooling.js';
import { version } from '../../system/installation.js';
import { startTethered, type HelperCommand } from '../../system/tethered.js';
import { headOf, tailOf } from '../../system/truncate-text.js';

const MAX_TOOLS = 256;
const MAX_OUTPUT_BYTES = 4 << 20;
const MAX_LINES = 1000;
const LF = 0x0a;
const TEXT_LENGTH = 200;
const ERROR_LENGTH = 1000;

type Tools = McpServer['tools'];

async function listTools(
  transport: Transport,
  signal: AbortSignal,
  timeout: number,
): Promise<Tools> {
  const client = new Client({ name: 'holdfast', version: version() });
  const tools: Tools = [];
  try {
    await client.connect(transport, { signal, timeout });
    if (!client.getServerCapabilities()?.tools) return tools;
    for (let cursor: string | undefined; tools.length < MAX_TOOLS;) {
      // Not `client.listTools`, which would also compile each tool's schemas.
      const page = await client.request(
        { method: 'tools/list', params: { cursor } },
        ListToolsResultSchema,
        { signal, timeout },
      );
      for (const { name, description } of page.tools.slice(0, MAX_TOOLS - tools.length))
        tools.push({
          name: headOf(name, TEXT_LENGTH),
          description: description && headOf(description, TEXT_LENGTH),
        });
      if (!(cursor = page.nextCursor)) break;
    }
    return tools;
  } finally {
    await client.close();
  }
}

export async function connectServer(
  server: HelperCommand | { url: string; headers: Record<string, string> },
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Pick<McpServer, 'tools' | 'error'>> {
  const abort = new AbortController();
  const fail = (problem: string): void => abort.abort(problem);
  const onCancel = (): void => fail('The check was cancelled.');
  const timer = setTimeout(
    fail,
    timeoutMs,
    `The server did not reply within ${timeoutMs / 1000} s (agent.mcpTimeout).`,
  );
  signal.addEventListener('abort', onCancel);
  let program: Awaited<ReturnType<typeof startTethered>> | undefined;
  try {
    let transport: Transport;
    if ('url' in server)
      transport = new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: server.headers },
      });
    else {
      const { child, ended } = (program = await startTethered(server));
      let [bytes, lines] = [0, 0];
      void ended.then((exit) =>
        fail(
          typeof exit === 'number'
            ? `The server exited with code ${exit}.`
            : `The server was killed by ${exit}.`,
        ),
      );
      const output = new PassThrough();
      // The transport tries to parse every line, so a flood is cut off before it gets there.
      child.stdout.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        lines += chunk.filter((byte) => byte === LF).length;
        if (bytes <= MAX_OUTPUT_BYTES && lines <= MAX_LINES) return void output.write(chunk);
        fail('The server printed over 4 MiB, or over 1,000 lines.');
      });
      // Despite its name, this transport is just JSON lines over any two streams.
      transport = new StdioServerTransport(output, child.stdin);
    }
    return { tools: await listTools(transport, abort.signal, 2 * timeoutMs) };
  } catch (error) {
    const cause = Object(error).cause ? `: ${messageOf(Object(error).cause)}` : '';
    const problem = abort.signal.aborted
      ? String(abort.signal.reason)
      : headOf(messageOf(error) + cause, ERROR_LENGTH);
    const stderr = tailOf(stripVTControlCharacters(program?.stderrTail() ?? ''), ERROR_LENGTH);
    return { tools: [], error: stderr ? `${problem} Its stderr ends with:\n${stderr}` : problem };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onCancel);
    program?.kill();
  }
}
