// The phases of a terminal's shell. They follow the marks that the shell's hooks print, and fall back
// on the kernel's view of the process when no mark is coming.
import { setup } from 'xstate';

/** These strings are stored. */
export type ShellPhase = 'starting' | 'prompt' | 'running' | 'returning' | 'unhooked';

/** The kernel shows the shell process itself waiting for input, although no mark has said so. */
interface WaitsForInput {
  type: 'waits_for_input';
  /** The process has exec'd another shell, which has no hooks. */
  replaced: boolean;
  /** It was interrupted, and has been quiet for too long for a mark to be on its way. */
  overdue: boolean;
  /** Its line editor is active, and it is not going to load the hooks. */
  editing: boolean;
}

export type ShellInput =
  /** The session's program was started without hooks. */
  | { type: 'no_hooks' }
  | { type: 'prompt_shown' }
  /** An exec's trigger was typed, or a start mark arrived. */
  | { type: 'command_started' }
  | { type: 'command_ended' }
  /** An exec's trigger never started its command. */
  | { type: 'command_dropped' }
  | WaitsForInput;

type Guard = (args: { event: ShellInput }) => boolean;

function anyOf(...signs: Exclude<keyof WaitsForInput, 'type'>[]): Guard {
  return ({ event }) => event.type === 'waits_for_input' && signs.some((sign) => event[sign]);
}

export const shellMachine = setup({
  // XState takes its types from this placeholder.
  types: { events: {} as ShellInput },
  guards: {
    replaced: anyOf('replaced'),
    endMarkLost: anyOf('replaced', 'overdue'),
    hooksNotLoaded: anyOf('replaced', 'overdue', 'editing'),
  },
}).createMachine({
  id: 'shell',
  initial: 'starting',
  states: {
    // The shell is reading its start-up files.
    starting: {
      on: {
        prompt_shown: 'prompt',
        command_started: 'running',
        no_hooks: 'unhooked',
        waits_for_input: { guard: 'hooksNotLoaded', target: 'unhooked' },
      },
    },
    prompt: {
      on: {
        command_started: 'running',
        waits_for_input: { guard: 'replaced', target: 'unhooked' },
      },
    },
    running: {
      on: {
        command_ended: 'returning',
        // The end mark of a typed command was lost.
        prompt_shown: 'prompt',
        command_dropped: 'unhooked',
        waits_for_input: { guard: 'endMarkLost', target: 'unhooked' },
      },
    },
    // A command has ended, and the prompt's mark is due.
    returning: {
      on: {
        prompt_shown: 'prompt',
        command_started: 'running',
        waits_for_input: 'unhooked',
      },
    },
    // No mark is expected, so only the kernel can say what the process is doing. An exec installs
    // the hooks.
    unhooked: {
      on: {
        prompt_shown: 'prompt',
        command_started: 'running',
      },
    },
  },
});
