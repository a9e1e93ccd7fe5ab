// The dialogs that start a terminal or an agent.
import type { Client, Params, Result } from 'holdfast/browser';
import { Bot } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { MODES } from '../agents/agent-settings.js';
import { Code } from '../components/code.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { QueryView, Empty } from '../components/states.js';
import { showModal } from '../app/modal.js';
import type { Mutate } from '../state/actions.js';
import { useObservable } from '../state/observable.js';
import { go, sessionHref } from '../state/route.js';
import { useQuery, useApp } from '../state/hooks.js';
import { takeOverOnArrival } from '../terminals/keyboard-control.js';

function locationFrom(
  field: Fields,
): Pick<Params<'terminal.start'>, 'title' | 'node' | 'cwd' | 'workspaceId' | 'cwdRelative'> {
  const workspaceId = field('workspace');
  const place = workspaceId
    ? { workspaceId, cwdRelative: field('directory') }
    : { cwd: field('directory'), node: field('node') };
  return { ...place, title: field('title') };
}

/** Fails fast if no node is up. A start would wait, and could run long after the person gave up. */
async function requireOpenNode(client: Client, signal: AbortSignal): Promise<void> {
  const { nodes } = await client.call('node.list', {}, { signal });
  if (nodes.every(({ state }) => state !== 'up'))
    throw new Error('No node is accepting new sessions. Resume one under Nodes.');
}

function LocationFields({ withWorktree }: { withWorktree?: boolean }): ReactNode {
  const nodes = useObservable(useApp().overview.nodes) ?? [];
  const workspaces = useQuery('workspace.list', { limit: 1000 }).data?.workspaces ?? [];
  const [workspace, setWorkspace] = useState('');
  return (
    <>
      <div className="field-grid">
        <Field label="Title">
          <input name="title" placeholder="Optional" autoComplete="off" />
        </Field>
        {workspaces.length > 0 && (
          <Field label="Workspace">
            <select name="workspace" onChange={({ target }) => setWorkspace(target.value)}>
              <option value="">None</option>
              {workspaces.map(({ workspaceId, displayName }) => (
                <option key={workspaceId} value={workspaceId}>
                  {displayName}
                </option>
              ))}
            </select>
          </Field>
        )}
        <Field label="Directory">
          <input
            name="directory"
            placeholder={workspace ? "The workspace's root" : 'The home directory'}
            autoCapitalize="off"
            spellCheck={false}
          />
        </Field>
        {nodes.length > 1 && !workspace && (
          <Field label="Node">
            <select name="node">
              <option value="">The least busy</option>
              {nodes.map(({ node, state }) => state === 'up' && <option key={node}>{node}</option>)}
            </select>
          </Field>
        )}
      </div>
      {withWorktree && !workspace && (
        <p className="hint">
          For a git worktree of its own, choose a workspace. <code>holdfast workspace add</code>{' '}
          creates one from a repository.
        </p>
      )}
      {withWorktree && workspace && (
        <label className="check">
          <input type="checkbox" name="worktree" /> Give it a git worktree and a branch of its own
        </label>
      )}
    </>
  );
}

function NewTerminal({ close }: { close(): void }): ReactNode {
  const { client } = useApp();
  const run = async (field: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    await requireOpenNode(client, signal);
    const command = field('command');
    const { session } = await mutate('terminal.start', { ...locationFrom(field), command });
    if (!command) takeOverOnArrival(session.sessionId);
    go(sessionHref(session.sessionId));
  };
  return (
    <Dialog title="New terminal" onClose={close} submit={{ label: 'Start', run }}>
      <Field label="Command">
        <input
          name="command"
          className="mono"
          placeholder="Leave it empty for a shell"
          autoCapitalize="off"
          spellCheck={false}
        />
      </Field>
      <LocationFields />
    </Dialog>
  );
}

function InstallCommands({
  agents,
}: {
  agents: NonNullable<Result<'agent.catalog'>['notInstalled']>;
}): ReactNode {
  return (
    <ul className="stack" aria-label="Agents to install">
      {agents.map(({ agentId, title, install }) => (
        <li key={agentId} className="field">
          <span>{title}</span>
          <Code>{install}</Code>
        </li>
      ))}
    </ul>
  );
}

function NewAgent({ close }: { close(): void }): ReactNode {
  const { client } = useApp();
  const catalog = useQuery('agent.catalog', {});
  const agents = catalog.data?.agents.filter(({ installed }) => installed) ?? [];
  const missing = catalog.data?.notInstalled ?? [];
  const [chosen, choose] = useState<string>();
  const agent = agents.find(({ agentId }) => agentId === chosen) ?? agents[0];
  const modes = MODES.filter(([mode]) => mode !== 'auto');
  const run = async (field: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    await requireOpenNode(client, signal);
    const { session } = await mutate('agent.create', {
      ...locationFrom(field),
      ...{ agentId: agent?.agentId ?? '', text: field('text'), modelId: field('model') },
      approvalMode: modes.find(([mode]) => mode === field('mode'))?.[0],
      planMode: field('plan') !== undefined,
      trust: field('trust') ? true : undefined,
      worktree: field('worktree') ? {} : undefined,
    });
    go(sessionHref(session.sessionId));
  };
  if (catalog.data && !agent)
    return (
      <Dialog key="none" title="New agent" onClose={close}>
        <Empty icon={Bot} title="No agent is installed">
          Run one of these commands on a node, and log in with that agent's own program.
        </Empty>
        <InstallCommands agents={missing} />
      </Dialog>
    );
  return (
    <Dialog title="New agent" onClose={close} submit={agent && { label: 'Start', run }}>
      <Field label="Prompt">
        <textarea name="text" rows={4} placeholder="What should it do?" />
      </Field>
      <QueryView to={catalog} what="the agents">
        {() => (
          <div className="field-grid thirds">
            <Field label="Agent">
              <select onChange={({ target }) => choose(target.value)}>
                {agents.map(({ agentId }) => (
                  <option key={agentId}>{agentId}</option>
                ))}
              </select>
            </Field>
            <Field label="Model">
              <select name="model" key={agent?.agentId}>
                <option value="">Its default</option>
                {agent?.models.map(({ modelId, label }) => (
                  <option key={modelId} value={modelId}>
                    {label}
                  </option>
                ))}
              </select>
            </Field>
            <Field label="Approvals">
              <select name="mode">
                {modes.map(([mode, label]) => (
                  <option key={mode} value={mode}>
                    {label}
                  </option>
                ))}
              </select>
            </Field>
          </div>
        )}
      </QueryView>
      <LocationFields withWorktree />
      {agent?.planMode && (
        <label className="check">
          <input type="checkbox" name="plan" /> Only plan: deny its commands and edits
        </label>
      )}
      <label className="check">
        <input type="checkbox" name="trust" /> Trust its repository from now on: the hooks there
        will run commands without asking
      </label>
      {missing.length > 0 && (
        <details className="installs">
          <summary className="hint">
            Not installed: {missing.map(({ title }) => title).join(', ')}
          </summary>
          <InstallCommands agents={missing} />
        </details>
      )}
    </Dialog>
  );
}

export function startTerminal(): void {
  showModal((close) => <NewTerminal close={close} />);
}

export function startAgent(): void {
  showModal((close) => <NewAgent close={close} />);
}
