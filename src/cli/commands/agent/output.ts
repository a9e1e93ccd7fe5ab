// `holdfast agent output`: prints a tool's full output, or the bytes of an image or a resource.
import { StringDecoder } from 'node:string_decoder';
import { Option } from 'commander';
import { PARTS, readItemChunks, type Part } from '../../conversation/read-item.js';
import { printableText } from '../../io/printable.js';
import type { CliCommand } from '../common/command.js';

export const agentOutput: CliCommand<{ part: Part }> = {
  usage: 'agent output <session> <item>',
  summary: "print a tool call's full output, or an image or resource",
  purpose: 'read',
  details:
    'Truncated output in a turn shows its item id, and "holdfast agent export --json" lists every id. A file or a pipe gets the exact bytes.',
  examples: [
    'holdfast agent output fix item_7 | less',
    'holdfast agent output fix item_9 > chart.png',
    'holdfast agent output fix item_4 --part diff',
  ],
  configure(command) {
    command.addOption(
      new Option('--part <part>', 'part of the tool call to print')
        .choices(PARTS)
        .default('output'),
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
