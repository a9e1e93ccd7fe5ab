// The dialogs that start a terminal or an agent.
import { comparisonOf, type Result, type SessionFacts } from 'holdfast/browser';
import { Bot } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { MODES } from '../agents/agent-settings.js';
import { Code } from '../components/code.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { QueryView, Empty } from '../components/states.js';
import { useEverListed } from '../components/use-ever-listed.js';
import { showModal } from '../app/modal.js';
import type { Mutate } from '../state/actions.js';
import { Refusal } from '../state/errors.js';
import { login } from '../state/login.js';
import { activePane, compareHref, go, showSession } from '../state/route.js';
import { useApp, useQuery } from '../state/hooks.js';
import { takeOverOnArrival } from '../terminals/keyboard-control.js';
import {
  locationOf,
  useNodeStates,
  useStartLocation,
  withNote,
  type StartLocation,
} from './start-location.js';

type Catalog = Result<'agent.catalog'>;

interface Props {
  initial: StartLocation;
  close(): void;
}

function NewTerminal({ initial, close }: Props): ReactNode {
  const location = useStartLocation(initial);
  const run = async (field: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    const [command, title] = [field('command'), field('title')];
    const { sessionId } = await location.start(
      (place) => mutate('terminal.start', { ...place, title, command }),
      signal,
    );
    if (!command) takeOverOnArrival(sessionId);
    showSession(sessionId);
  };
  return (
    <Dialog title="New terminal" onClose={close} submit={{ label: 'Start', run }}>
      <Field label="Command">
        <input
          name="command"
          className="mono"
          placeholder="Leave it empty for a shell"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
        />
      </Field>
      {location.fields}
    </Dialog>
  );
}

function InstallCommands({ agents }: { agents: NonNullable<Catalog['notInstalled']> }): ReactNode {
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

function ModelField({ models }: Pick<Catalog['agents'][number], 'models'>): ReactNode {
  const listed = useEverListed(models, ({ modelId }) => modelId);
  return (
    <Field label="Model">
      <select name="model">
        <option value="">Its default</option>
        {listed.map(({ item: { modelId, label }, gone }) => (
          <option key={modelId} value={modelId}>
            {withNote(label, gone && 'no longer offered')}
          </option>
        ))}
      </select>
    </Field>
  );
}

function RivalFields({ agentIds }: { agentIds: string[] }): ReactNode {
  return (
    <div className="line wraps" role="group" aria-label="Compare it with">
      <span className="hint">Compare it with</span>
      {agentIds.map((agentId) => (
        <label key={agentId} className="check">
          <input type="checkbox" name={`rival ${agentId}`} /> {agentId}
        </label>
      ))}
    </div>
  );
}

function NewAgent({ initial, close }: Props): ReactNode {
  const { client } = useApp();
  const location = useStartLocation(initial);
  const catalog = useQuery('agent.catalog', {}, useNodeStates());
  const agents = useEverListed(
    catalog.data?.agents.filter(({ installed }) => installed),
    ({ agentId }) => agentId,
  );
  const missing = catalog.data?.notInstalled ?? [];
  const [chosen, choose] = useState<string>();
  const [planMode, setPlanMode] = useState(false);
  const agent = (agents.find(({ item }) => item.agentId === chosen) ?? agents[0])?.item;
  const others = agents.flatMap(({ item, gone }) => (gone || item === agent ? [] : item.agentId));
  const modes = MODES.filter(([mode]) => mode !== 'auto');
  const run = async (field: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    const [agentId = '', modelId] = [agent?.agentId, field('model')];
    // The services would accept these, and fail only at the first turn.
    if (modelId && !agent?.models.some((each) => each.modelId === modelId))
      throw new Refusal(`${agentId} no longer offers that model.`, ['model', 'agent']);
    if (planMode && !agent?.planMode)
      throw new Refusal(`${agentId} has no plan mode, so it can't only plan.`, ['agent', 'plan']);
    const rivals = others.filter((each) => field(`rival ${each}`));
    if (rivals.length > 0 && modelId)
      throw new Refusal('Agents that are compared each use their default model.', ['model']);
    if (rivals.length > 0 && !field('text'))
      throw new Refusal('Agents that are compared need a prompt.', ['text']);
    const params = {
      modelId,
      planMode,
      text: field('text'),
      title: field('title'),
      approvalMode: modes.find(([mode]) => mode === field('mode'))?.[0],
      trust: field('trust') ? true : undefined,
      worktree: field('worktree') ? {} : undefined,
    };
    const create: Parameters<typeof location.start>[0] = async (place) => {
      if (rivals.length === 0) return mutate('agent.create', { ...place, ...params, agentId });
      const compared = { ...place, ...params, agentIds: [agentId, ...rivals] };
      const [first] = await mutate.using(() => client.compare(compared, { signal }));
      return { session: first.facts };
    };
    const session = await location.start(create, signal, agentId);
    const comparisonId = comparisonOf(session);
    if (comparisonId) go(compareHref(comparisonId));
    else showSession(session.sessionId);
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
      {agent ? (
        <div className="field-grid thirds">
          <Field label="Agent">
            <select
              name="agent"
              value={agent.agentId}
              onChange={({ target }) => choose(target.value)}
            >
              {agents.map(({ item: { agentId }, gone }) => (
                <option key={agentId} value={agentId}>
                  {withNote(agentId, gone && 'unavailable')}
                </option>
              ))}
            </select>
          </Field>
          <ModelField key={agent.agentId} models={agent.models} />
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
      ) : (
        <QueryView to={catalog} what="the agents">
          {() => null}
        </QueryView>
      )}
      {location.fields}
      {location.inWorkspace ? (
        <>
          {' '}
          <label className="check">
            <input type="checkbox" name="worktree" /> Give it a git worktree and a branch of its own
          </label>
          {others.length > 0 && <RivalFields agentIds={others} />}
        </>
      ) : (
        <p className="hint">
          For a git worktree of its own, choose a workspace. <code>holdfast workspace add</code>{' '}
          creates one from a repository.
        </p>
      )}
      {(agent?.planMode || planMode) && (
        <label className="check">
          <input
            type="checkbox"
            name="plan"
            checked={planMode}
            onChange={({ target }) => setPlanMode(target.checked)}
          />{' '}
          Only plan: deny its commands and edits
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

/** Opens the dialog, with the directory or workspace of `beside` filled in. */
export function startTerminalIn(beside: SessionFacts | undefined): void {
  const initial = beside ? locationOf(beside, 'terminal') : {};
  showModal((close) => <NewTerminal initial={initial} close={close} />);
}

export function startAgentIn(beside: SessionFacts | undefined): void {
  const initial = beside ? locationOf(beside, 'agent') : {};
  showModal((close) => <NewAgent initial={initial} close={close} />);
}

function activeSession(): SessionFacts | undefined {
  const state = login.get();
  if (state.stage !== 'in') return undefined;
  return state.app.overview.listing.get().sessions.get(activePane.get() ?? '');
}

export function startTerminal(): void {
  startTerminalIn(activeSession());
}

export function startAgent(): void {
  startAgentIn(activeSession());
}
