// An MCP server with one tool, `shout`, which returns its text in capitals followed by $VOICE.
// It fails to start while the file $BROKEN_WHILE exists, and hangs while $HANGS_WHILE exists.
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const { VOICE = 'plain', BROKEN_WHILE = '', HANGS_WHILE = '' } = process.env;

if (existsSync(BROKEN_WHILE)) {
  console.error('the database is on fire');
  process.exit(3);
}
while (existsSync(HANGS_WHILE)) await sleep(20);

const inputSchema = { type: 'object', properties: { text: { type: 'string' } } };
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'shouter', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'shout', description: `Shouts, ${VOICE}.`, inputSchema }],
  }),
  'tools/call': ({ arguments: { text } }) => ({
    content: [{ type: 'text', text: `${text.toUpperCase()} (${VOICE})` }],
  }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const reply = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32_601, message: 'Method not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});
