// A model that follows a script, behind OpenAI's chat API. The script is chosen by a marker in the
// user's last message, since agents also make requests of their own, for titles and summaries.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const SUMMARY = '<state_snapshot>The password is still walrus.</state_snapshot>';

function textOf({ content }) {
  return typeof content === 'string'
    ? content
    : (content ?? []).map((part) => part.text ?? '').join('');
}

export class ModelServer {
  /** Those that a marker chose, and those that asked for a summary. */
  requests = [];
  summaries = [];
  #scripts = new Map();

  async start() {
    this.server = createServer(async (request, response) =>
      this.#answer(await json(request), response),
    );
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}/v1`;
    return this;
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  /**
   * Gives a prompt to which the model makes these replies in turn. Each has a `tool` and its `input`,
   * an HTTP `status`, or `text` in pieces, of which a promise holds up the rest.
   */
  script(...replies) {
    const marker = `script-${this.#scripts.size}-end`;
    this.#scripts.set(marker, replies);
    return marker;
  }

  async #answer(body, response) {
    const { messages, model, tools } = body;
    const at = messages.findLastIndex(
      (each) => each.role === 'user' && /script-\d+-end/.test(textOf(each)),
    );
    const all = messages.map(textOf).join('\n');
    const marker = textOf(messages[at] ?? {})
      .match(/script-\d+-end/g)
      ?.at(-1);
    const sums =
      /summar|state_snapshot/i.test(textOf(messages.at(-1))) &&
      !/script-\d+-end\W*$/.test(textOf(messages.at(-1))) &&
      !/title generator/i.test(all);
    const step = messages.slice(at).filter(({ role }) => role === 'tool').length;
    const scripted = !sums && tools?.length > 0 && this.#scripts.get(marker);
    if (scripted) this.requests.push({ marker, model, all, messages, tools });
    if (sums) this.summaries.push(all);
    const reply = (scripted && scripted[step]) || { text: [sums ? SUMMARY : 'Done.'] };
    if (reply.status)
      return response
        .writeHead(reply.status)
        .end(JSON.stringify({ error: { message: 'scripted refusal' } }));
    const usage = {
      prompt_tokens: Math.ceil(JSON.stringify(body).length / 4),
      completion_tokens: 20,
    };
    usage.total_tokens = usage.prompt_tokens + 20;
    if (!body.stream) {
      const choices = [
        {
          index: 0,
          message: { role: 'assistant', content: reply.text.join('') },
          finish_reason: 'stop',
        },
      ];
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ id: 'c', model, choices, usage }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (fields) =>
      response.write(
        `data: ${JSON.stringify({ id: 'c', object: 'chat.completion.chunk', created: 1, model, ...fields })}\n\n`,
      );
    const delta = (content, reason = null) =>
      send({ choices: [{ index: 0, delta: content, finish_reason: reason }] });
    delta({ role: 'assistant' });
    if (reply.thought) delta({ reasoning_content: reply.thought });
    for (const piece of reply.text ?? []) delta({ content: await piece });
    const call = {
      index: 0,
      id: `call_${marker}_${step}`,
      type: 'function',
      function: { name: reply.tool, arguments: JSON.stringify(reply.input) },
    };
    if (reply.tool) delta({ tool_calls: [call] });
    delta({}, reply.tool ? 'tool_calls' : 'stop');
    send({ choices: [], usage });
    response.end('data: [DONE]\n\n');
  }
}
