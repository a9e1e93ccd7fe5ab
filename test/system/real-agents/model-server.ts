// A fake model server that follows scripts. A marker in the user's last message selects the script, since
// agents also make requests of their own, for titles and summaries.
//
// An `api` in models/ speaks one vendor's protocol:
// - `read(body, url)` returns `{model, tools, messages}`, or undefined to send a 404. Each message has a
//   `role` and `text`, and `calls` if the model called a tool. If it also returns `reply`, that is sent.
// - `write(response, reply, {body, url, model, callId, usage})` sends a reply.
// - `effortOf(body)` returns the reasoning effort that was asked for.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';

const SUMMARY = '<state_snapshot>The password is still walrus.</state_snapshot>';
const MARKER = /script-\d+-end/g;

export class ModelServer {
  /** Requests that matched a script. Requests for a summary go in `summaries`. */
  requests = [];
  summaries = [];
  #scripts = new Map();
  #calls = 0;

  constructor(api) {
    this.api = api;
  }

  async start() {
    this.server = createServer(async (request, response) => {
      // A cancelled agent may disconnect before its request is complete.
      const text = await textOf(request).catch(() => '');
      await this.#answer(text ? JSON.parse(text) : undefined, request.url, response);
    });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  /**
   * Returns a prompt that triggers these replies in order. Each has a `tool` and its `input`, an HTTP
   * `status`, or `text` in chunks, where a promise delays the later chunks. `cut` ends the reply at
   * the token limit. A function receives the request and returns the reply.
   */
  script(...replies) {
    const marker = `script-${this.#scripts.size}-end`;
    this.#scripts.set(marker, replies);
    return marker;
  }

  #choose({ messages, model, tools, summarises }, body) {
    const at = messages.findLastIndex(({ role, text }) => role === 'user' && text.match(MARKER));
    const marker = messages[at]?.text.match(MARKER).at(-1);
    const all = messages.map(({ text }) => text).join('\n');
    const last = messages.at(-1) ?? {};
    summarises ??=
      last.role === 'user' &&
      /summar|state_snapshot/i.test(last.text) &&
      !/script-\d+-end\W*$/.test(last.text) &&
      !/title generator/i.test(all);
    if (summarises) {
      this.summaries.push(all);
      return { text: [SUMMARY] };
    }
    const script = tools?.length > 0 && this.#scripts.get(marker);
    if (!script) return undefined;
    const request = { marker, model, all, messages, tools, body };
    this.requests.push(request);
    const step = messages
      .slice(at)
      .filter(({ role, calls }) => role === 'tool' || (role === 'assistant' && !calls)).length;
    return typeof script[step] === 'function' ? script[step](request) : script[step];
  }

  async #answer(body, url, response) {
    const request = body && this.api.read(body, url);
    if (!request) return response.writeHead(404).end();
    const reply = request.reply ?? this.#choose(request, body) ?? { text: ['Done.'] };
    if (reply.status)
      return response
        .writeHead(reply.status, { 'content-type': 'application/json' })
        .end(JSON.stringify({ error: { code: reply.status, message: 'scripted refusal' } }));
    const usage = { input: Math.ceil(JSON.stringify(body).length / 4), output: 20 };
    const callId = `call_${++this.#calls}`;
    await this.api.write(response, reply, { body, url, model: request.model, callId, usage });
  }
}
