// OpenAI's chat completions API, for the fake model server.

function textOf(content) {
  return typeof content === 'string'
    ? content
    : (content ?? []).map((part) => part.text ?? '').join('');
}

export const openaiChat = {
  read: ({ model, tools, messages }, url) =>
    url.endsWith('/chat/completions') && {
      model,
      tools,
      // Qwen Code's notice that a background task has ended contains a <summary>, but does not ask for one.
      summarises: textOf(messages.at(-1).content).includes('<task-notification>')
        ? false
        : undefined,
      messages: messages.map(({ role, content, tool_calls: calls }) => ({
        role,
        text: textOf(content),
        calls: calls?.length > 0,
      })),
    },

  effortOf: (body) => body.reasoning_effort ?? body.reasoning?.effort,

  async write(response, reply, { body, model, callId, usage: { input, output } }) {
    const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    const reason = reply.tool ? 'tool_calls' : reply.cut ? 'length' : 'stop';
    if (!body.stream) {
      const message = { role: 'assistant', content: reply.text.join('') };
      const choices = [{ index: 0, message, finish_reason: reason }];
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ id: callId, model, choices, usage }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (fields) =>
      response.write(
        `data: ${JSON.stringify({ id: callId, object: 'chat.completion.chunk', created: 1, model, ...fields })}\n\n`,
      );
    const delta = (content, finish = null) =>
      send({ choices: [{ index: 0, delta: content, finish_reason: finish }] });
    delta({ role: 'assistant' });
    if (reply.thought) delta({ reasoning_content: reply.thought });
    for (const piece of reply.text ?? []) delta({ content: await piece });
    const call = {
      index: 0,
      id: callId,
      type: 'function',
      function: { name: reply.tool, arguments: JSON.stringify(reply.input) },
    };
    if (reply.tool) delta({ tool_calls: [call] });
    delta({}, reason);
    send({ choices: [], usage });
    response.end('data: [DONE]\n\n');
  },
};
