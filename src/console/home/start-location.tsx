// The part of a start dialog that says where the session will run, and the check that it can.
import type { Params, SessionFacts } from 'holdfast/browser';
import { useId, useState, type ReactNode } from 'react';
import { Field } from '../components/dialog.js';
import { useEverListed } from '../components/use-ever-listed.js';
import { hasCode, Refusal } from '../state/errors.js';
import { useApp, useQuery } from '../state/hooks.js';
import type { AppState } from '../state/login.js';
import { useObservable } from '../state/observable.js';
import { startObstacle, type Placement } from './start-obstacle.js';

const SUGGESTED_DIRECTORIES = 20;

/** Where a session starts. In a workspace, `directory` is relative to the workspace's root. */
export interface StartLocation {
  directory?: string;
  workspaceId?: string;
  node?: string;
}

/** Where to start a session next to this one. An agent does not join another agent's worktree. */
export function locationOf(
  { cwd, node, workspace, worktree, sandbox }: SessionFacts,
  kind: SessionFacts['kind'],
): StartLocation {
  if (workspace && !(worktree && kind === 'terminal')) {
    const { workspaceId, cwdRelative } = workspace;
    return { workspaceId, directory: cwdRelative === '.' ? undefined : cwdRelative };
  }
  // A sandbox's directory may be its private home, which does not exist outside it.
  return sandbox ? {} : { directory: cwd, node };
}

/** Changes when a node joins, leaves or changes state, and so when lists across nodes may have. */
export function useNodeStates(): string | undefined {
  return useObservable(useApp().overview.nodes)
    ?.map(({ node, state }) => `${node} ${state}`)
    .join();
}

/** Refuses a start that would wait for a node, and could run long after the person gave up. */
async function requireNode(
  { client, overview }: AppState,
  placement: Placement,
  signal: AbortSignal,
): Promise<void> {
  const obstacle = startObstacle((await client.call('node.list', {}, { signal })).nodes, placement);
  if (!obstacle) return;
  const [message, ...fields] = obstacle;
  throw new Refusal(message, fields, (resolved) => {
    // The page's list of nodes may be older than this refusal, until it shows the obstacle too.
    let hasCaughtUp = false;
    const check = (): void => {
      const nodes = overview.nodes.get();
      if (nodes && startObstacle(nodes, placement)) hasCaughtUp = true;
      else if (hasCaughtUp) resolved();
    };
    check();
    overview.refreshNodes();
    return overview.nodes.subscribe(check);
  });
}

function recentDirectories({ overview }: AppState): string[] {
  const sessions = [...overview.listing.get().sessions.values()]
    .filter(({ worktree, sandbox }) => !worktree && !sandbox)
    .sort((a, b) => b.createdAt - a.createdAt);
  return [...new Set(sessions.map(({ cwd }) => cwd))].slice(0, SUGGESTED_DIRECTORIES);
}

export function withNote(name: string, note: string | false | undefined): string {
  return note ? `${name} (${note})` : name;
}

type LocationParams = Pick<
  Params<'terminal.start'>,
  'node' | 'cwd' | 'workspaceId' | 'cwdRelative'
>;

interface LocationForm {
  /** Includes the title, which shares their grid. */
  fields: ReactNode;
  inWorkspace: boolean;
  /** Calls `send` with the location's params, if a node would accept them. */
  start(
    send: (params: LocationParams) => Promise<{ session: SessionFacts }>,
    signal: AbortSignal,
    agentId?: string,
  ): Promise<SessionFacts>;
}

export function useStartLocation(initial: StartLocation): LocationForm {
  const [app, suggestionsId] = [useApp(), useId()];
  const nodes = useEverListed(useObservable(app.overview.nodes), ({ node }) => node);
  const listing = useQuery('workspace.list', { limit: 1000 }, useNodeStates());
  const workspaces = useEverListed(listing.data?.workspaces, ({ workspaceId }) => workspaceId);
  const [suggestions] = useState(() => recentDirectories(app));
  const [workspaceId, setWorkspaceId] = useState(initial.workspaceId ?? '');
  const [node, setNode] = useState(initial.node ?? '');
  const [directory, setDirectory] = useState(initial.directory ?? '');
  const workspace = workspaces.find(({ item }) => item.workspaceId === workspaceId)?.item;
  const nodeNote = (name: string): string | undefined => {
    const { item, gone = true } = nodes.find((each) => each.item.node === name) ?? {};
    if (gone) return nodes.length > 0 ? 'forgotten' : undefined;
    return item?.state === 'up' ? undefined : item?.state;
  };
  const nodeNames = [
    ...new Set([...nodes.map(({ item }) => item.node), initial.node || []].flat()),
  ];
  const chooseWorkspace = (chosen: string): void => {
    setWorkspaceId(chosen);
    // The suggested directory belongs to the suggested place.
    if (directory === initial.directory) setDirectory('');
  };

  const fields = (
    <div className="field-grid">
      <Field label="Title">
        <input name="title" placeholder="Optional" autoComplete="off" />
      </Field>
      {(workspaces.length > 0 || initial.workspaceId) && (
        <Field label="Workspace">
          <select
            name="workspace"
            value={workspaceId}
            onChange={({ target }) => chooseWorkspace(target.value)}
          >
            <option value="">None</option>
            {workspaceId && !workspace && (
              <option value={workspaceId}>{listing.data ? 'Unavailable' : 'Loading…'}</option>
            )}
            {workspaces.map(({ item, gone }) => {
              const [ofNode, own] = [nodeNote(item.node), gone ? 'removed' : item.state];
              return (
                <option key={item.workspaceId} value={item.workspaceId}>
                  {withNote(
                    item.displayName,
                    ofNode ? `${item.node} is ${ofNode}` : own !== 'ready' && own,
                  )}
                </option>
              );
            })}
          </select>
        </Field>
      )}
      <Field label="Directory">
        <input
          name="directory"
          value={directory}
          onChange={({ target }) => setDirectory(target.value)}
          list={workspaceId ? undefined : suggestionsId}
          placeholder={workspaceId ? "The workspace's root" : 'The home directory'}
          autoComplete="off"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
        />
      </Field>
      {nodeNames.length > 1 && !workspaceId && (
        <Field label="Node">
          <select name="node" value={node} onChange={({ target }) => setNode(target.value)}>
            <option value="">The least busy</option>
            {nodeNames.map((name) => (
              <option key={name} value={name}>
                {withNote(name, nodeNote(name))}
              </option>
            ))}
          </select>
        </Field>
      )}
    </div>
  );
  return {
    fields: (
      <>
        {fields}
        <datalist id={suggestionsId}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      </>
    ),
    inWorkspace: workspaceId !== '',
    async start(send, signal, agentId) {
      const path = directory.trim() || undefined;
      // With one node, a refusal must not advise choosing another.
      const chosen = (nodeNames.length > 1 && node) || undefined;
      const placement = workspaceId
        ? { node: workspace?.node, inWorkspace: true }
        : { node: chosen };
      const check = (): Promise<void> => requireNode(app, { ...placement, agentId }, signal);
      await check();
      const params = workspaceId
        ? { workspaceId, cwdRelative: path }
        : { cwd: path, node: node || undefined };
      const { session } = await send(params).catch(async (error: unknown) => {
        // A drain began after the check. Checking again gives a refusal that ends with the drain.
        if (hasCode(error, 'unavailable')) await check();
        throw error;
      });
      app.overview.note(session);
      return session;
    },
  };
}
