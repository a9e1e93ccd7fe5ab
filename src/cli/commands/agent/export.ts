// `holdfast agent export`: prints a conversation as one document.
import type { ExportItem } from '../../../protocol/agent-methods.js';
import { markdownOf, titleOf } from '../../conversation/markdown.js';
import { readFullText } from '../../conversation/read-item.js';
import { printableText } from '../../io/printable.js';
import type { CliCommand } from '../common/command.js';

export const agentExport: CliCommand = {
  usage: 'agent export <session>',
  summary: "print an agent's conversation as Markdown or JSON",
  purpose: 'read',
  examples: ['holdfast agent export fix > fix.md', 'holdfast agent export fix --json | jq .items'],
  async run(context, [target]) {
    const agent = await context.agent(target);
    const { json } = context;
    const write = (text: string): Promise<void> =>
      context.write(process.stdout.isTTY && !json ? printableText(text) : text);
    // Write a page at a time, since a conversation can be of any length.
    await write(
      json ? `{"session":${JSON.stringify(agent.facts)},"items":[` : titleOf(agent.facts.title),
    );
    let previous: ExportItem | undefined;
    let page: string | undefined;
    do {
      const { items, nextPage, gapThrough } = await agent.call('agent.export', { page });
      if (gapThrough) context.notify('The oldest part of the conversation is no longer kept.');
      for (const { truncated, ...item } of items) {
        if (truncated)
          item.text = (await readFullText(agent, item.itemId ?? '', 'input', item.text ?? '')).text;
        await write(
          json ? (previous ? ',' : '') + JSON.stringify(item) : markdownOf(item, previous),
        );
        previous = item;
      }
      page = nextPage;
    } while (page !== undefined);
    await write(json ? ']}\n' : '\n');
  },
};
