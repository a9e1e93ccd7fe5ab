// A session's page: its heading, and the view for its kind.
import { GitBranch, SearchX, Share2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { AgentView } from '../agents/agent-view.js';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { showModal } from '../app/modal.js';
import { HOME, sessionHref } from '../state/route.js';
import { isLive, LOST_REASONS, statusOf } from '../state/status.js';
import { useApp } from '../state/hooks.js';
import { TerminalView } from '../terminals/terminal-view.js';
import { SessionMenu } from './session-menu.js';
import { Share } from './share.js';
import { useFacts } from './use-facts.js';

export function SessionPage({ sessionId }: { sessionId: string }): ReactNode {
  const { can, overview } = useApp();
  const { facts, error, gone } = useFacts(sessionId);
  if (gone)
    return (
      <Empty
        icon={SearchX}
        title="There is no such session"
        action={can.browse && <a href={HOME}>See all sessions</a>}
      >
        It was deleted, or its retention period has ended.
      </Empty>
    );
  if (!facts) return error ? <Problem>{error}</Problem> : <Loading what="the session" />;
  const { title, kind, node, cwd, worktree, parentId, lostReason } = facts;
  return (
    <div className="session">
      <div className="session-head">
        <div className="line">
          {parentId && can.browse && (
            <a className="parent wide-only" href={sessionHref(parentId)}>
              {overview.listing.get().sessions.get(parentId)?.title ?? 'Its parent'}
            </a>
          )}
          <KindIcon kind={kind} />
          <h1>{title || sessionId}</h1>
          <span role="status">
            <Badge status={statusOf(facts)} />
          </span>
          <span className="about wide-only">
            {node} · {worktree && <GitBranch size={12} aria-hidden />} {worktree?.branch ?? cwd}
          </span>
          <span className="spacer" />
          {can.operate && can.browse && (
            <Button
              icon={Share2}
              onClick={() =>
                showModal((close) => <Share sessionId={facts.sessionId} close={close} />)
              }
            >
              <span className="terse">Share</span>
            </Button>
          )}
          <SessionMenu facts={facts} />
        </div>
        {error && <Problem>{error}</Problem>}
        {lostReason && (
          <Problem>
            This session was lost. {LOST_REASONS[lostReason]} What is kept of it is below.
          </Problem>
        )}
        {!facts.reachable && isLive(facts) && (
          <Problem>The node {node} is not answering. This view resumes when it is back.</Problem>
        )}
      </div>
      {facts.kind === 'agent' ? <AgentView facts={facts} /> : <TerminalView facts={facts} />}
    </div>
  );
}
