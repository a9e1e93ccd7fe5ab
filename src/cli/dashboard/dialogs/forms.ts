// The forms that start a terminal, start an agent, and rename a session.
import { homedir } from 'node:os';
import type { SessionFacts } from '../../../protocol/session.js';
import { printable } from '../../io/printable.js';
import { fitEnd } from '../../io/text-width.js';
import { ownEnvironment, startParams, workingDirectoryOf } from '../../options/start-options.js';
import { LineEditor } from '../line-editor.js';
import { labelOf } from '../session-table.js';
import { isCancel, wholeText, type Host } from './dialog.js';

const LABEL_WIDTH = 11;

interface Field {
  label: string;
  text?: string;
  /** Shown while the field is empty. */
  placeholder: string;
}

interface Form<Name extends string> {
  title: string;
  verb: string;
  fields: Record<Name, Field | undefined>;
  /** Empty fields are left out. Must close the form, which otherwise stays to be corrected. */
  submit(values: Partial<Record<Name, string>>, signal: AbortSignal): Promise<void>;
}

function openForm<Name extends string>(
  host: Host,
  { title, verb, fields, submit }: Form<Name>,
): void {
  const entries = Object.entries<Field | undefined>(fields).flatMap(([name, field]) =>
    field
      ? {
          name,
          ...field,
          editor: new LineEditor(field.text, { multiline: name === 'text' || name === 'command' }),
        }
      : [],
  );
  let focus = 0;
  const send = (signal: AbortSignal): Promise<void> => {
    const values = entries.map(({ name, editor }) => [name, wholeText(editor).trim() || undefined]);
    return submit(Object.fromEntries(values), signal);
  };
  host.push({
    onKey(key) {
      const step = { tab: 1, down: 1, 'shift+tab': -1, up: -1 }[key.name];
      if (isCancel(key)) host.pop();
      else if (step) focus = (focus + step + entries.length) % entries.length;
      else if (key.name === 'enter') host.runFirst('Working', send);
      else entries[focus]?.editor.onKey(key);
    },
    draw({ width, height }) {
      const room = width - LABEL_WIDTH;
      const lines = entries.map(({ label, placeholder, editor }, at) => {
        const hint = editor.text ? '' : host.paint('dim', fitEnd(printable(placeholder), room - 1));
        return (
          host.paint(at === focus ? 'bold' : 'dim', label.padEnd(LABEL_WIDTH)) +
          editor.draw(room, at === focus) +
          hint
        );
      });
      const top = Math.max(0, focus - height + 1);
      const next: [string, string][] = entries.length > 1 ? [['Tab', 'next field']] : [];
      return {
        title,
        colour: 'cyan',
        lines: lines.slice(top, top + height),
        keys: [['Enter', verb], ...next, ['Esc', 'back']],
      };
    },
  });
}

/** A new session starts where the one that the user came from is now. */
function placeFields(
  { local, list }: Host,
  near: SessionFacts | undefined,
): Record<'name' | 'cwd' | 'node', Field | undefined> {
  const nodes = list.nodes.map(({ node }) => node);
  // A sandboxed program must not choose where a session outside the sandbox starts.
  const directory = near && (near.sandbox ? near.cwd : (near.currentDirectory ?? near.cwd));
  return {
    name: { label: 'Name', placeholder: 'none' },
    cwd: {
      label: 'Directory',
      text: directory,
      placeholder: local ? process.cwd() : "the node's default",
    },
    node:
      nodes.length > 1
        ? { label: 'Node', text: near?.node, placeholder: `any of ${nodes.join(', ')}` }
        : undefined,
  };
}

function expandHome({ local }: Host, path: string | undefined): string | undefined {
  return local ? path?.replace(/^~(?=\/|$)/, homedir) : path;
}

function arrive(host: Host, facts: SessionFacts, signal: AbortSignal): Promise<void> {
  host.list.note(facts);
  host.pop();
  return host.goTo(facts, signal);
}

export function openStartForm(host: Host, near?: SessionFacts): void {
  openForm(host, {
    ...{ title: 'New terminal', verb: 'start' },
    fields: { command: { label: 'Command', placeholder: 'a shell' }, ...placeFields(host, near) },
    async submit({ cwd, ...values }, signal) {
      const options = { ...values, cwd: expandHome(host, cwd), ...host.size };
      const params = await startParams(host.lookup, [], options, true);
      await arrive(host, (await host.client.start(params, { signal })).facts, signal);
    },
  });
}

export async function openAgentForm(
  host: Host,
  near: SessionFacts | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { agents } = await host.client.call('agent.catalog', {}, { signal });
  const installed = agents.filter((agent) => agent.installed).map(({ agentId }) => agentId);
  const [first, ...others] = installed;
  if (!first) throw new Error('No agent is installed. See "holdfast agent catalog".');
  openForm(host, {
    ...{ title: 'New agent', verb: 'start' },
    fields: {
      agentId: {
        label: 'Agent',
        placeholder: others.length > 0 ? `${first} (or ${others.join(', ')})` : first,
      },
      text: { label: 'Prompt', placeholder: 'none yet' },
      ...placeFields(host, near),
    },
    async submit({ agentId = first, cwd: typed, ...values }, abort) {
      const { cwd } = await workingDirectoryOf(host.lookup, { cwd: expandHome(host, typed) });
      const callerEnv = host.local ? ownEnvironment(cwd, false) : undefined;
      const agent = await host.client.createAgent(
        { ...values, agentId, cwd, callerEnv },
        { signal: abort },
      );
      await arrive(host, agent.facts, abort);
    },
  });
}

export function openRenameForm(host: Host, facts: SessionFacts): void {
  const { sessionId } = facts;
  openForm(host, {
    ...{ title: `Rename ${labelOf(facts)}`, verb: 'rename' },
    fields: { name: { label: 'Name', text: facts.name, placeholder: 'unchanged' } },
    async submit({ name }, signal) {
      if (name)
        host.list.note(
          (await host.client.call('session.rename', { sessionId, name }, { signal })).session,
        );
      host.pop();
    },
  });
}
