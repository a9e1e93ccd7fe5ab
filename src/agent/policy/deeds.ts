// What Holdfast's own tools would do, in the terms that rules and modes judge. A deed is worked out twice:
// from a tool's input when the agent asks, and from the call that then reaches the supervisor.
import { isPlainObject } from '../../protocol/codec.js';
import { OWN_TOOLS, writesOf, type OwnTool } from '../../protocol/own-tools.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { hashOf } from '../../session/fingerprint.js';
import type { Subject } from './decide.js';
import { MAX_LINE_LENGTH } from './shell-line.js';

/** The shells whose language the rules' parser knows. */
const POSIX_SHELL = /^(?:bash|zsh|sh|dash)$/;

export interface Deed {
  /** The same for a tool's input and for its call, if they are the same deed. */
  key: string;
  subject: Subject;
}

type Fields = Record<string, unknown>;

function deed(
  tool: OwnTool,
  kind: string,
  essence: unknown[] = [],
  more: Partial<Subject> = {},
): Deed {
  const command = more.command?.slice(0, MAX_LINE_LENGTH + 1);
  return {
    key: hashOf(JSON.stringify([tool, kind, ...essence])),
    subject: { name: `mcp__${OWN_SERVER}__${tool}`, kind, own: true, ...more, command },
  };
}

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** It looks at the agent's own tasks, or stops one. */
export function harmless(tool: OwnTool): Deed {
  return deed(tool, 'think');
}

/** `shell` is the name of the one that will run it, if that is known. */
export function execDeed({ command }: Fields, shell = 'bash'): Deed {
  if (command === undefined) return harmless('exec');
  return deed('exec', 'execute', [command], {
    command: textIn(command),
    unclear: !POSIX_SHELL.test(shell),
  });
}

export function startDeed({ command, shell = 'bash', env }: Fields, tool: OwnTool = 'start'): Deed {
  const variables = Object.entries(isPlainObject(env) ? env : {}).sort();
  // A variable such as BASH_ENV has a shell run anything, and `shell` can name any program.
  const unclear = variables.length > 0 || !POSIX_SHELL.test(String(shell));
  if (command === undefined && !unclear) return harmless(tool);
  return deed('start', 'execute', [command, shell, variables], {
    command: textIn(command ?? shell),
    unclear,
  });
}

/** A line can be typed in any number of pieces, so no piece is ever known to be safe. */
export function writeDeed({ text, paste, keys, enter }: Fields): Deed {
  return deed('send', 'execute', [text, paste, keys, Boolean(enter)], {
    command: textIn(text ?? paste),
    unclear: true,
  });
}

export function monitorDeed(condition: unknown): Deed {
  const { kind, command, url } = Object(condition);
  if (kind === 'custom_probe')
    return deed('monitor', 'execute', [command], { command: textIn(command) });
  return kind === 'http_ready'
    ? deed('monitor', 'fetch', [url], { url: textIn(url) })
    : harmless('monitor');
}

export function promptDeed(tool: 'agent_start' | 'agent_prompt', text: unknown): Deed {
  return deed(tool, 'other', [text]);
}

/** Gives nothing for a tool that is not Holdfast's. Agents differ in how they name a server's tools. */
export function deedsOfTool(toolName: string, input?: Fields): Deed[] | undefined {
  const tool = OWN_TOOLS.find((each) =>
    [`mcp__${OWN_SERVER}__${each}`, `${OWN_SERVER}_${each}`].includes(toolName),
  );
  // With no input to judge by, that is left for when the call comes.
  if (!tool || !input) return tool && [harmless(tool)];
  switch (tool) {
    case 'exec':
      return [execDeed(input)];
    case 'start':
      return [startDeed(input)];
    case 'send': {
      const { text, keys, paste, enter } = input;
      const given = {
        text: textIn(text),
        keys: Array.isArray(keys) ? keys : undefined,
        paste: Boolean(paste),
      };
      const writes = writesOf({ ...given, enter: typeof enter === 'boolean' ? enter : undefined });
      return (writes.length > 0 ? writes : [{}]).map(writeDeed);
    }
    case 'monitor':
      return [monitorDeed(input.condition)];
    case 'agent_start':
    case 'agent_prompt':
      return [promptDeed(tool, input.prompt)];
    default:
      return [harmless(tool)];
  }
}
