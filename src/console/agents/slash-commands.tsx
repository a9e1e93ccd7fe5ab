// The list of an agent's slash commands, from which a person picks one to run.
import type { Result } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { moveFocus } from '../components/arrow-keys.js';
import { QueryView } from '../components/states.js';
import type { Query } from '../state/hooks.js';

export type SlashCommand = Result<'agent.commands'>['commands'][number];

interface Props {
  query: Query<Result<'agent.commands'>>;
  /** The text typed after the slash. Undefined if the list was opened with its button. */
  typed?: string;
  onPick(command: SlashCommand): void;
}

export function SlashCommands({ query, typed, onPick }: Props): ReactNode {
  const matching = query.data?.commands.filter(({ name }) => name.startsWith(typed ?? '')) ?? [];
  if (typed !== undefined && matching.length === 0) return null;
  return (
    <QueryView to={query} what="its commands">
      {() => (
        <div
          className="slash-commands"
          role="group"
          aria-label="The agent's commands"
          onKeyDown={(event) => moveFocus(event, 'ArrowUp', 'ArrowDown')}
        >
          <p className="hint">
            {matching.length === 0
              ? 'This agent has no commands.'
              : 'Pick a command to run it. What you only type is sent as a prompt.'}
          </p>
          {matching.map((command, index) => (
            <button key={index} type="button" className="fold-line" onClick={() => onPick(command)}>
              <strong className="mono">/{command.name}</strong>
              <span className="hint clipped">{command.description}</span>
            </button>
          ))}
        </div>
      )}
    </QueryView>
  );
}
