// `holdfast dashboard`, which is also what `holdfast` alone runs on a terminal.
import type { CliCommand } from './common/command.js';

export const dashboard: CliCommand<{ readOnly?: boolean }> = {
  usage: 'dashboard',
  summary: 'see all sessions, switch between them, and answer what needs you',
  details: 'On a terminal, "holdfast" alone does the same. Press ? there to see the keys.',
  examples: ['holdfast dashboard', 'holdfast dashboard --read-only'],
  configure(command) {
    command.option('-r, --read-only', 'only watch: change nothing and send no keys');
  },
  async run(context, _, options) {
    const { requireTerminal, Switcher } = await import('../attach/switcher.js');
    requireTerminal('The dashboard', '"holdfast ls"');
    return (await Switcher.connect(context, options)).run();
  },
};
