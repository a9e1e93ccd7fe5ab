// OpenAI's Responses API, for the fake model server.

function textOf(content) {
  return typeof content === 'string'
    ? content
    : (content ?? []).map((part) => part.text ?? '').join('');
}

function messageOf({ type = 'message', role, content, output }) {
  if (type === 'message') return { role, text: textOf(content) };
  if (type === 'agent_message') return { role: 'user', text: JSON.stringify(content) };
  if (type.endsWith('_call_output')) return { role: 'tool', text: textOf(output) };
  return type.endsWith('_call') ? { role: 'assistant', text: '', calls: true } : [];
}

/** A tool whose input is text, and not JSON, is a custom one. */
function callOf({ tool: name, namespace, input }, callId) {
  const call = { id: `fc_${callId}`, call_id: callId, name, namespace };
  return typeof input === 'string'
    ? { ...call, type: 'custom_tool_call', input }
    : { ...call, type: 'function_call', arguments: JSON.stringify(input) };
}

export const openaiResponses = {
  read: ({ model, tools, input }, url) =>
    url.endsWith('/responses') && {
      model,
      tools: [tools ?? [], ...input.map((item) => item.tools ?? [])].flat(),
      messages: input.flatMap(messageOf),
    },

  // A change in mid-conversation is an item of the input, so that the cached prefix stays valid.
  effortOf: (body) => (body.input.findLast((item) => item.reasoning) ?? body).reasoning?.effort,

  async write(response, reply, { callId: id, usage: { input, output } }) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (name, fields) => {
      const type = `response.${name}`;
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    };
    send('created', { response: { id } });
    if (reply.thought) {
      const item = { type: 'reasoning', id: `rs_${id}`, summary: [] };
      send('output_item.added', { item });
      send('reasoning_summary_text.delta', { delta: reply.thought, summary_index: 0 });
      const summary = [{ type: 'summary_text', text: reply.thought }];
      send('output_item.done', { item: { ...item, summary } });
    }
    if (reply.text) {
      const item = { type: 'message', role: 'assistant', id: `msg_${id}`, content: [] };
      send('output_item.added', { item });
      let text = '';
      for (const piece of reply.text) {
        const delta = await piece;
        text += delta;
        send('output_text.delta', { delta });
      }
      send('output_item.done', { item: { ...item, content: [{ type: 'output_text', text }] } });
    }
    if (reply.tool) send('output_item.done', { item: callOf(reply, id) });
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    const cut = reply.cut && { incomplete_details: { reason: 'max_output_tokens' } };
    send(cut ? 'incomplete' : 'completed', { response: { id, usage, ...cut } });
    response.end();
  },
};
