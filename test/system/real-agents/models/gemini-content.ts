// Google's generateContent API, for the fake model server.

/** Gemini CLI first asks a small model which model should answer. */
const ROUTING = JSON.stringify({ complexity_reasoning: 'Simple.', complexity_score: 1 });

/** Tool results arrive in a user message. Each becomes a separate message here. */
function messagesOf({ role, parts }) {
  const results = parts.flatMap(({ functionResponse }) => functionResponse?.response ?? []);
  const text = parts.map((part) => part.text ?? '').join('');
  const calls = parts.some(({ functionCall }) => functionCall);
  return [
    ...results.map((result) => ({ role: 'tool', text: Object.values(result).join('\n') })),
    ...(text || calls ? [{ role: role === 'model' ? 'assistant' : role, text, calls }] : []),
  ];
}

export const geminiContent = {
  read({ contents, systemInstruction, tools, generationConfig }, url) {
    const [, model] = /\/models\/(.+):(?:streamG|g)enerateContent/.exec(url) ?? [];
    if (!model) return undefined;
    const system = systemInstruction ? [{ ...systemInstruction, role: 'system' }] : [];
    const routes = JSON.stringify(generationConfig ?? {}).includes('complexity_score');
    return {
      model,
      tools: tools?.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
      messages: [...system, ...contents].flatMap(messagesOf),
      reply: routes ? { text: [ROUTING] } : undefined,
    };
  },

  async write(response, reply, { url, callId, usage: { input, output } }) {
    const chunk = (parts, finishReason) => ({
      candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
      usageMetadata: finishReason && {
        promptTokenCount: input,
        candidatesTokenCount: output,
        totalTokenCount: input + output,
      },
    });
    const reason = reply.cut ? 'MAX_TOKENS' : 'STOP';
    if (!url.includes(':stream'))
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify(chunk([{ text: reply.text.join('') }], reason)));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (...args) => response.write(`data: ${JSON.stringify(chunk(...args))}\n\n`);
    if (reply.thought) send([{ text: reply.thought, thought: true }]);
    const parts = reply.tool
      ? [{ functionCall: { id: callId, name: reply.tool, args: reply.input } }]
      : [];
    const pieces = reply.text ?? [];
    for (const [at, piece] of pieces.entries()) {
      const part = { text: await piece };
      if (at < pieces.length - 1) send([part]);
      else parts.unshift(part);
    }
    send(parts, reason);
    response.end();
  },
};
