// `holdfast agent output`: all of a tool's output, or the bytes of an image or a resource.
import { StringDecoder } from 'node:string_decoder';
import { Option } from 'commander';
import type { CliCommand } from '../shared/command.js';
import { printableText } from '../../io/printable.js';
import { PARTS, readItemChunks, type Part } from '../../conversation/read-item.js';

export const agentOutput: CliCommand<{ part: Part }> = {
  usage: 'agent output <session> <item>',
  summary: "print all of a tool's output, or the bytes of an image or a resource",
  details:
    'A turn names the item where it shows only a part, and "agent export --json" has every itemId. A file or a pipe gets the exact bytes.',
  examples: [
    'holdfast agent output fix item_7 | less',
    'holdfast agent output fix item_9 > chart.png',
    'holdfast agent output fix item_4 --part diff',
  ],
  configure(command) {
    command.addOption(
      new Option('--part <part>', 'which part of the tool call').choices(PARTS).default('output'),
    );
  },
  async run(context, [target, itemId = ''], { part }) {
    const agent = await context.agent(target);
    const decoder = new StringDecoder();
    for await (const data of readItemChunks(agent, itemId, part)) {
      if (context.json) await context.print({ data });
      else await context.write(process.stdout.isTTY ? printableText(decoder.write(data)) : data);
    }
  },
};
