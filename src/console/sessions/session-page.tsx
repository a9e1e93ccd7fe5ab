// A session's page: its heading, and the view for its kind.
import { comparisonOf, type SessionFacts } from 'holdfast/browser';
import { Columns2, GitBranch, GitCompare, SearchX, Share2, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { AgentView } from '../agents/agent-view.js';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { showModal } from '../app/modal.js';
import { showPalette } from '../navigation/palette.js';
import { closePane, compareHref, go, HOME, sessionHref } from '../state/route.js';
import { useMarkSeen } from '../state/seen.js';
import { isLive, LOST_REASONS, statusOf } from '../state/status.js';
import { useApp } from '../state/hooks.js';
import { TerminalView } from '../terminals/terminal-view.js';
import { ClosedChip } from './closed-chip.js';
import { SessionMenu } from './session-menu.js';
import { Share } from './share.js';
import { useFacts, useListedFacts } from './use-facts.js';

/** A passing problem lies over a terminal, because taking room from it would resize it. */
function FloatingProblem({ children }: { children: string }): ReactNode {
  const [dismissed, setDismissed] = useState(false);
  if (dismissed) return null;
  return (
    <div className="floating-problem">
      <Problem>{children}</Problem>
      <Button look="quiet" icon={X} label="Hide this message" onClick={() => setDismissed(true)} />
    </div>
  );
}

function ClosePane({ sessionId }: { sessionId: string }): ReactNode {
  return (
    <Button look="quiet" icon={X} label="Close this pane" onClick={() => closePane(sessionId)} />
  );
}

function Heading({ facts, split }: { facts: SessionFacts; split: boolean }): ReactNode {
  const { can } = useApp();
  const { sessionId, title, kind, node, cwd, worktree, parentId } = facts;
  const [parent, comparisonId] = [useListedFacts(parentId), comparisonOf(facts)];
  return (
    <div className="line">
      {parentId && can.browse && (
        <a className="parent wide-only" href={sessionHref(parentId)}>
          {parent?.title ?? 'Its parent'}
        </a>
      )}
      <KindIcon kind={kind} />
      <div className="session-name">
        <h1>{title || sessionId}</h1>
        <span role="status">
          <Badge status={statusOf(facts)} />
          <ClosedChip facts={facts} />
        </span>
      </div>
      <span className="about wide-only">
        {node} · {worktree && <GitBranch size={12} aria-hidden />} {worktree?.branch ?? cwd}
      </span>
      <span className="spacer" />
      <span className="session-tools">
        {can.browse && comparisonId && (
          <Button icon={GitCompare} onClick={() => go(compareHref(comparisonId))}>
            <span className="terse">Compare</span>
          </Button>
        )}
        {can.operate && can.browse && (
          <Button
            icon={Share2}
            onClick={() => showModal((close) => <Share sessionId={sessionId} close={close} />)}
          >
            <span className="terse">Share</span>
          </Button>
        )}
        {can.browse && !split && (
          <Button
            className="button quiet icon-only beside"
            icon={Columns2}
            label="Open a session beside this one"
            onClick={() => showPalette({ beside: true })}
          />
        )}
        <SessionMenu facts={facts} />
        {split && <ClosePane sessionId={sessionId} />}
      </span>
    </div>
  );
}

interface Props {
  sessionId: string;
  /** Another session is open beside this one. */
  split: boolean;
  /** The other session covers this one. */
  covered: boolean;
}

export function SessionPage({ sessionId, split, covered }: Props): ReactNode {
  const { can } = useApp();
  const { facts, error, gone } = useFacts(sessionId);
  useMarkSeen(facts, covered);
  if (gone || !facts)
    return (
      <>
        {split && (
          <div className="session-head line">
            <span className="spacer" />
            <ClosePane sessionId={sessionId} />
          </div>
        )}
        {gone ? (
          <Empty
            icon={SearchX}
            title="There is no such session"
            action={can.browse && <a href={HOME}>See all sessions</a>}
          >
            It was deleted, or its retention period has ended.
          </Empty>
        ) : error ? (
          <Problem>{error}</Problem>
        ) : (
          <Loading what="the session" />
        )}
      </>
    );
  const { kind, node, lostReason, reachable } = facts;
  const trouble =
    !reachable && isLive(facts)
      ? `The node ${node} is not answering. This view resumes when it is back.`
      : error;
  return (
    <div className="session">
      <div className="session-head">
        <Heading facts={facts} split={split} />
        {lostReason && (
          <Problem>
            This session was lost. {LOST_REASONS[lostReason]} What is kept of it is below.
          </Problem>
        )}
        {trouble && kind === 'agent' && <Problem>{trouble}</Problem>}
        {trouble && kind === 'terminal' && (
          <FloatingProblem key={trouble}>{trouble}</FloatingProblem>
        )}
      </div>
      {facts.kind === 'agent' ? <AgentView facts={facts} /> : <TerminalView facts={facts} />}
    </div>
  );
}
