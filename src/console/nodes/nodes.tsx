// The Nodes page: each node's state and load, with drain and resume for an admin.
import { Server } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import type { ActionWork } from '../state/actions.js';
import { messageOf } from '../state/errors.js';
import { useObservable } from '../state/observable.js';
import type { NodeFacts } from '../state/overview.js';
import type { Status } from '../state/status.js';
import { useAction, useApp } from '../state/hooks.js';

function statusOfNode({ state, silent, sessions }: NodeFacts): Status {
  if (state === 'unreachable') return ['Unreachable', 'bad'];
  if (silent) return ['Not answering', 'waiting'];
  return state === 'up' ? ['Up', 'good'] : [sessions > 0 ? 'Draining' : 'Drained', 'waiting'];
}

export function NodeAdvice({ node }: { node: string }): ReactNode {
  return (
    <p className="hint">
      Its sessions may still be running. Start its supervisor again, or if the machine is gone for
      good, run <code>holdfast node forget {node}</code>.
    </p>
  );
}

function NodeCard({ facts }: { facts: NodeFacts }): ReactNode {
  const { overview, can } = useApp();
  const { node, state, sessions, capacity, version, agents, labels } = facts;
  // A refusal applies only while the node is in the state in which it was refused.
  const [refusal, setRefusal] = useState<{ state: string; message: string }>();
  const [run, busy] = useAction((error) => setRefusal({ state, message: messageOf(error) }));
  const verb = state === 'up' ? 'Drain' : 'Resume';
  const toggle: ActionWork = async (mutate) => {
    setRefusal(undefined);
    await mutate(state === 'up' ? 'node.drain' : 'node.resume', { node });
    overview.refreshNodes();
  };
  return (
    <li className="card node">
      <div className="line">
        <Server size={16} aria-hidden />
        <h2>{node}</h2>
        <Badge status={statusOfNode(facts)} />
        <span className="spacer" />
        {can.administer && state !== 'unreachable' && (
          <Button busy={busy} onClick={() => run(verb, toggle)}>
            {verb}
          </Button>
        )}
      </div>
      {refusal?.state === state && <Problem>{refusal.message}</Problem>}
      <div className="load">
        <strong>{sessions.toLocaleString('en')}</strong> of {capacity.toLocaleString('en')} sessions
        <progress aria-label={`The load of ${node}`} value={sessions} max={capacity} />
      </div>
      <dl className="facts">
        <dt>Version</dt>
        <dd>{version}</dd>
        <dt>Agents</dt>
        <dd>{agents.join(', ') || 'None installed'}</dd>
        <dt>Labels</dt>
        <dd>
          {Object.entries(labels)
            .map((pair) => pair.join('='))
            .join(', ') || 'None'}
        </dd>
      </dl>
      {state === 'unreachable' && <NodeAdvice node={node} />}
    </li>
  );
}

export function Nodes(): ReactNode {
  const nodes = useObservable(useApp().overview.nodes);
  return (
    <div className="page">
      <section>
        <div className="section-head">
          <h1>Nodes</h1>
          <p className="hint">
            A draining node accepts no new sessions. Its existing sessions keep running.
          </p>
        </div>
        {nodes ? (
          <ul className="nodes">
            {nodes.map((facts) => (
              <NodeCard key={facts.node} facts={facts} />
            ))}
          </ul>
        ) : (
          <Loading what="the nodes" />
        )}
      </section>
    </div>
  );
}
