// The values that completion offers for an argument which its command checks itself.
import type { Argument, Command } from 'commander';

export const suggestedValues = new WeakMap<Argument, readonly string[]>();

export function suggestValues(command: Command, name: string, values: readonly string[]): void {
  for (const argument of command.registeredArguments)
    if (argument.name() === name) suggestedValues.set(argument, values);
}
