// Clients of the MCP server, over stdio and over HTTP, which are closed when the test ends.
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished } from 'vitest';
import { CLI } from './scratch.js';

/** Remarks that only label the field that follows. */
const HEADINGS = /^(?:the screen|before this command|this command|its plan|its to-do list)$/;

function stringsIn(value) {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(stringsIn);
}

/** Some clients show the model only the structured content, so every tool call checks that it is complete. */
function expectNothingOnlyInText(text, structuredContent) {
  const structured = stringsIn(structuredContent).join('\n');
  const remarks = [...text.matchAll(/^\[(.*)\]$/gm)].map(([, remark]) => remark);
  expect(remarks.filter((each) => !HEADINGS.test(each) && !structured.includes(each))).toEqual([]);
}

/** Connects the official client, which also validates each result against the tool's output schema. */
async function connected(transport, { name = 'test', root }) {
  const client = new Client({ name, version: '1' }, { capabilities: root ? { roots: {} } : {} });
  if (root)
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: [{ uri: pathToFileURL(root).href }],
    }));
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const attempt = async (name, args = {}, options) => {
    const { content, structuredContent, isError } = await client.callTool(
      { name, arguments: args },
      undefined,
      options,
    );
    if (structuredContent) expectNothingOnlyInText(content[0].text, structuredContent);
    return { ...structuredContent, text: content[0].text, isError };
  };
  const call = async (...given) => {
    const result = await attempt(...given);
    if (result.isError) throw new Error(result.text);
    return result;
  };
  const printed = async (command, more) => (await call('exec', { command, ...more })).output;
  return { call, attempt, printed, tools, client, transport, pid: transport.pid };
}

/** `under` is a wrapper command for the server. */
export function mcpClient(scratch, { cwd = scratch.user, args = [], under = [], ...options } = {}) {
  const [command, ...rest] = [...under, process.execPath, CLI, 'mcp', ...args];
  const { env } = scratch;
  return connected(
    new StdioClientTransport({ command, args: rest, cwd, env, stderr: 'ignore' }),
    options,
  );
}

/** `route` returns the gateway for a request, given its JSON-RPC message, as a load balancer would. */
export function httpMcpClient(gateway, query, { route = () => gateway, ...options } = {}) {
  const path = `/mcp?${new URLSearchParams(query)}`;
  const transport = new StreamableHTTPClientTransport(new URL(gateway.url + path), {
    requestInit: { headers: { authorization: `Bearer ${gateway.token}` } },
    fetch: (_, init) => fetch(route(init.body && JSON.parse(init.body)).url + path, init),
  });
  return connected(transport, options);
}
