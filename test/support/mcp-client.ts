// A client of `holdfast mcp`, which is closed when the test ends.
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { onTestFinished } from 'vitest';
import { CLI } from './scratch.js';

/** The official client, which also holds each result to the tool's output schema. */
export async function mcpClient(scratch, { cwd = scratch.user, root } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [CLI, 'mcp'],
    cwd,
    env: scratch.env,
    stderr: 'ignore',
  });
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities: root ? { roots: {} } : {} },
  );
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
    return { ...structuredContent, text: content[0].text, isError };
  };
  const call = async (...given) => {
    const result = await attempt(...given);
    if (result.isError) throw new Error(result.text);
    return result;
  };
  return { call, attempt, tools, pid: transport.pid };
}
