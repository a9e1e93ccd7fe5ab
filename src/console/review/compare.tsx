// The page of a comparison: each agent's time, cost and diff in a column of its own.
import type { AgentFacts } from 'holdfast/browser';
import { GitBranch, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { briefUsage } from '../agents/usage.js';
import { Badge } from '../components/badge.js';
import { formatDuration, pluralize } from '../components/format.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { useSeen } from '../components/use-seen.js';
import { LineCounts, StatusIcon, totalOf } from '../files/change-marks.js';
import { displayName } from '../files/paths.js';
import type { ChangedFile, DiffContent } from '../files/read-diff.js';
import { useDiff, usePatch } from '../files/use-diff.js';
import { useListedFacts } from '../sessions/use-facts.js';
import { messageOf } from '../state/errors.js';
import { HOME, sessionHref } from '../state/route.js';
import { statusOf } from '../state/status.js';
import { CommentButton, CommentedDiff, SendComments } from './comments.js';
import { ShipButtons } from './ship-buttons.js';
import { ShipStatus } from './ship-status.js';
import { agentLabel, useComparison } from './use-comparison.js';
import { ReviewContext, useCurrentReview, useReview } from './use-review.js';

const FILES_SHOWN = 100;

/** Its diff is read once it has been scrolled to. */
function FileDiff({ file, revision }: { file: ChangedFile; revision: string }): ReactNode {
  const { ids } = useCurrentReview();
  const { path } = file;
  const [target, seen] = useSeen<HTMLDivElement>();
  const { data, error, reload } = useDiff(seen ? { ...ids, path } : undefined, {
    version: revision,
    polls: false,
  });
  const patch = usePatch(data);
  return (
    <div ref={target} className="compared-file">
      <div className="line">
        <StatusIcon status={file.status} />
        <h3 className="clipped spacer">{displayName(path)}</h3>
        <LineCounts {...file} />
        {patch && <CommentButton path={path} rows={patch.rows} />}
      </div>
      {error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>}
      {patch && patch.rows.length > 0 && <CommentedDiff path={path} rows={patch.rows} />}
      {patch?.continues && <p className="caution">The diff continues.</p>}
    </div>
  );
}

function FileDiffs({ files, fileCount, revision }: DiffContent): ReactNode {
  if (fileCount === 0) return <p className="hint">It has no work to merge.</p>;
  return (
    <>
      {files.slice(0, FILES_SHOWN).map((file) => (
        <FileDiff key={file.path} {...{ file, revision }} />
      ))}
      {fileCount > FILES_SHOWN && (
        <p className="hint">
          {pluralize(fileCount - FILES_SHOWN, 'more file')} can be seen under the session's Changes.
        </p>
      )}
    </>
  );
}

function Column({ initial }: { initial: AgentFacts }): ReactNode {
  const listed = useListedFacts(initial.sessionId);
  const facts = listed?.kind === 'agent' ? listed : initial;
  const review = useReview(facts);
  const { ids, isRemoved, version, workedMs } = review;
  const {
    data: changes,
    error,
    reload,
  } = useDiff(isRemoved ? undefined : ids, { version, polls: true });
  return (
    <ReviewContext value={review}>
      <section className="card compared" aria-label={agentLabel(facts)}>
        <div className="review-bar">
          <h2 className="clipped">
            <a href={sessionHref(facts.sessionId)}>{agentLabel(facts)}</a>
          </h2>
          <Badge status={statusOf(facts)} />
          <span className="spacer" />
          <SendComments />
          <ShipButtons />
        </div>
        <dl className="facts">
          <dt>Time</dt>
          <dd>{workedMs ? formatDuration(workedMs) : '–'}</dd>
          <dt>Used</dt>
          <dd>{(facts.usage && briefUsage(facts.usage)) || 'Not reported'}</dd>
          <dt>Changes</dt>
          <dd>
            {changes ? (
              <>
                {pluralize(changes.fileCount, 'file')} <LineCounts {...totalOf(changes.files)} />
              </>
            ) : (
              '–'
            )}
          </dd>
        </dl>
        <ShipStatus />
        {isRemoved && (
          <Empty icon={GitBranch} title="The worktree has been removed">
            The conversation is still there.
          </Empty>
        )}
        {error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>}
        {changes && (
          <div
            className="compared-files"
            role="region"
            aria-label={`The changes of ${agentLabel(facts)}`}
            tabIndex={0}
          >
            <FileDiffs {...changes} />
          </div>
        )}
      </section>
    </ReviewContext>
  );
}

export function Compare({ comparisonId }: { comparisonId: string }): ReactNode {
  const { data: agents, error, reload } = useComparison(comparisonId);
  const title = useListedFacts(agents?.[0]?.sessionId)?.title ?? agents?.[0]?.title;
  if (error !== undefined) return <Problem retry={reload}>{messageOf(error)}</Problem>;
  if (!agents) return <Loading what="the comparison" />;
  if (agents.length === 0)
    return (
      <Empty
        icon={SearchX}
        title="There is no such comparison"
        action={<a href={HOME}>See all sessions</a>}
      >
        Its sessions were deleted, or their retention period has ended.
      </Empty>
    );
  return (
    <div className="compare">
      <h1 className="clipped">{title?.replace(`${agents[0]?.agentId}: `, '')}</h1>
      <div className="compare-columns">
        {agents.map((facts) => (
          <Column key={facts.sessionId} initial={facts} />
        ))}
      </div>
    </div>
  );
}
