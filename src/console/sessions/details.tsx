// The Details tab: a table of a session's facts.
import type { SessionFacts } from 'holdfast/browser';
import { Fragment, type ReactNode } from 'react';
import { MODES } from '../agents/agent-settings.js';
import { fullUsage } from '../agents/usage.js';
import { formatBytes } from '../components/format.js';
import { closedLabelOf, LOST_REASONS, resultOf } from '../state/status.js';

export function Details({ facts }: { facts: SessionFacts }): ReactNode {
  const kindRows =
    facts.kind === 'agent'
      ? {
          Agent: facts.agentId,
          Model: facts.modelSelection.modelId,
          Effort: facts.modelSelection.effort,
          Approvals: new Map(MODES).get(facts.approvalMode),
          Repository: facts.trusted ? 'Trusted, so its hooks run' : 'Not trusted',
          Usage: facts.usage && fullUsage(facts.usage),
        }
      : {
          Command: facts.command ?? facts.shell,
          Size: facts.pty ? `${facts.cols} × ${facts.rows}` : 'Pipes',
          Output: formatBytes(facts.cursor + (facts.stderrCursor ?? 0)),
        };
  const rows = {
    Id: facts.sessionId,
    Name: facts.name,
    State: closedLabelOf(facts),
    Result: resultOf(facts)?.[0],
    Cause: facts.lostReason
      ? LOST_REASONS[facts.lostReason]
      : facts.kind === 'agent' && facts.failure?.message,
    ...kindRows,
    Directory: facts.cwd,
    Branch: facts.worktree?.branch,
    Node: facts.node,
    Process: facts.pid,
    Sandbox: facts.sandbox,
    Started: new Date(facts.createdAt).toLocaleString(),
    Labels: Object.entries(facts.labels)
      .map((pair) => pair.join('='))
      .join(', '),
  };
  return (
    <dl className="facts panel">
      {Object.entries(rows).map(
        ([name, value]) =>
          Boolean(value) && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
