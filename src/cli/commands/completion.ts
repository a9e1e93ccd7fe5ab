// `holdfast completion`: prints a shell's completion script, and answers that script's requests.
import { Option } from 'commander';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';
import { Context } from './common/context.js';

const SHELLS = ['bash', 'zsh', 'fish'];

export const completion: CliCommand<{ reply?: boolean }> = {
  usage: 'completion [shell]',
  summary: 'print the completion script for bash, zsh or fish',
  details:
    'The script completes commands, options, session names and labels. To load it, put the line for your shell in ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish.',
  examples: [
    'eval "$(holdfast completion bash)"',
    'eval "$(holdfast completion zsh)"',
    'holdfast completion fish | source',
  ],
  configure(command) {
    command.registeredArguments[0]?.choices(SHELLS);
    command.addOption(new Option('--reply', 'complete the words on stdin').hideHelp());
  },
  async run(context, [shell = ''], { reply }, wholeParser) {
    if (reply) {
      const { replyToShell } = await import('../completion/reply.js');
      return context.write(
        await replyToShell(wholeParser(), (options) => new Context(options).settings()),
      );
    }
    const script = (await import('../completion/scripts.js')).SCRIPTS.get(shell);
    if (!script) throw new UsageError('Name a shell: bash, zsh or fish.');
    await context.write(script);
  },
};
