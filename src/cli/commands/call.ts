// `holdfast call`: calls any protocol method, with JSON params and a JSON reply.
import { buffer } from 'node:stream/consumers';
import { decodeParams, toJson } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { MethodName } from '../../protocol/methods.js';
import type { CliCommand } from './common/command.js';

export const call: CliCommand = {
  usage: 'call <method> [json]',
  summary: 'call a protocol method and print the JSON reply',
  details: 'Pass "-" to read the JSON from stdin. Exits with 1 if the reply is an error.',
  examples: [
    'holdfast call node.list',
    `holdfast call terminal.read '{"sessionId":"build","tailLines":5}'`,
  ],
  async run(context, [method, json = '{}']) {
    const print = (reply: object): Promise<void> => context.print(reply, toJson(reply, 2));
    try {
      const params = decodeParams(json === '-' ? await buffer(process.stdin) : Buffer.from(json));
      // The cast is safe because the supervisor validates the method's name and params.
      const result = await (await context.client()).call(method as MethodName, params);
      return await print({ ok: true, result });
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      await print({ ok: false, error: error.toJSON() });
      return 1;
    }
  },
};
