// Anthropic's Messages API, for the fake model server.

const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

const textOf = (content) =>
  blocksOf(content)
    .flatMap(({ text }) => text ?? [])
    .join('\n');

/** Tool results arrive in a user message, which may also hold the user's next text. */
function messagesOf({ role, content }) {
  const blocks = blocksOf(content);
  const text = textOf(blocks);
  if (role !== 'user')
    return [{ role, text, calls: blocks.some(({ type }) => type === 'tool_use') }];
  const results = blocks
    .filter(({ type }) => type === 'tool_result')
    .map((result) => ({ role: 'tool', text: textOf(result.content) }));
  return text ? [...results, { role, text }] : results;
}

const asksForSummary = (messages) => textOf(messages.at(-1)?.content).includes('<summary> block');

export const anthropicMessages = {
  read({ model, tools, system, messages = [] }, url) {
    if (!/\/v1\/messages(?:\?|$)/.test(url)) return undefined;
    const all = messages.flatMap(messagesOf);
    return {
      model,
      tools,
      messages: [{ role: 'system', text: textOf(system) }, ...all],
      summarises: asksForSummary(messages),
      // Replies to auto mode's classifier, allowing everything.
      reply: textOf(system).includes('<block>') ? { text: ['<block>no</block>'] } : undefined,
    };
  },

  effortOf: (body) => body.output_config?.effort,

  async write(response, given, { body, model, callId, usage: { input, output } }) {
    const reply = asksForSummary(body.messages)
      ? { text: ['<summary>', ...given.text, '</summary>'] }
      : given;
    const reason = reply.tool ? 'tool_use' : reply.cut ? 'max_tokens' : 'end_turn';
    const message = { id: `msg_${callId}`, type: 'message', role: 'assistant', model };
    const call = { type: 'tool_use', id: `toolu_${callId}`, name: reply.tool };
    if (!body.stream) {
      const content = reply.tool
        ? { ...call, input: reply.input }
        : { type: 'text', text: (await Promise.all(reply.text)).join('') };
      const usage = { input_tokens: input, output_tokens: output };
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ ...message, content: [content], stop_reason: reason, usage }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (type, fields) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    let index = 0;
    async function sendBlock(block, pieces, deltaOf) {
      send('content_block_start', { index, content_block: block });
      for (const piece of pieces)
        send('content_block_delta', { index, delta: deltaOf(await piece) });
      send('content_block_stop', { index: index++ });
    }
    send('message_start', {
      message: { ...message, content: [], usage: { input_tokens: input, output_tokens: 0 } },
    });
    if (reply.thought)
      await sendBlock(
        { type: 'thinking', thinking: '', signature: '' },
        [
          { type: 'thinking_delta', thinking: reply.thought },
          { type: 'signature_delta', signature: 'scripted' },
        ],
        (delta) => delta,
      );
    if (reply.text)
      await sendBlock({ type: 'text', text: '' }, reply.text, (text) => ({
        type: 'text_delta',
        text,
      }));
    if (reply.tool)
      await sendBlock({ ...call, input: {} }, [JSON.stringify(reply.input)], (json) => ({
        type: 'input_json_delta',
        partial_json: json,
      }));
    send('message_delta', { delta: { stop_reason: reason }, usage: { output_tokens: output } });
    send('message_stop');
    response.end();
  },
};
