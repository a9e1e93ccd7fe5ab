// The Changes tab: the tree of files that differ in an agent's worktree, and one file's diff.
import type { AgentFacts, Worktree } from 'holdfast/browser';
import { ChevronDown, ChevronUp, Dot, FileCheck, GitBranch } from 'lucide-react';
import { useLayoutEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { ReviewBar } from '../review/review-bar.js';
import { useScope, type Scope } from '../review/scope.js';
import { ShipStatus } from '../review/ship-status.js';
import { ReviewContext, useMarkReviewed, useReview, useUncommitted } from '../review/use-review.js';
import { messageOf } from '../state/errors.js';
import { useApp } from '../state/hooks.js';
import { usePlace } from '../state/place.js';
import { LineCounts, StatusIcon, totalOf } from './change-marks.js';
import { collapseRows, rowsOfChanges, type ChangeRow } from './change-rows.js';
import { Explorer, FileHead, TreeSearch } from './explorer.js';
import { OpenChange } from './open-change.js';
import { ancestorsOf, displayName } from './paths.js';
import { usePlaceSet } from './place-set.js';
import { readDiff, type DiffContent, type DiffSource } from './read-diff.js';
import { Tree } from './tree.js';
import { useDiff } from './use-diff.js';
import { useDownload } from './use-download.js';

const NO_ROWS: ReadonlySet<string> = new Set();

function RowLabel({
  name,
  file,
  isUncommitted,
}: ChangeRow & { isUncommitted?: boolean }): ReactNode {
  return (
    <>
      {file && <StatusIcon status={file.status} />}
      <span className="clipped name">{displayName(name)}</span>
      {isUncommitted && (
        <Dot
          className="uncommitted"
          size={15}
          strokeWidth={6}
          fill="currentColor"
          role="img"
          aria-label="uncommitted"
        />
      )}
      {file && <LineCounts {...file} />}
    </>
  );
}

function Summary({
  files,
  fileCount,
  baseCommit,
  isOfCheckpoint,
}: DiffContent & { isOfCheckpoint: boolean }): ReactNode {
  return (
    <div className="line change-summary">
      <span className="spacer">
        <strong>{pluralize(fileCount, 'file')}</strong>
        {!isOfCheckpoint && (
          <>
            {' '}
            since <code>{baseCommit.slice(0, 8)}</code>
          </>
        )}
        {fileCount > files.length && `. These are the first ${files.length.toLocaleString('en')}.`}
      </span>
      <LineCounts {...totalOf(files)} />
    </div>
  );
}

interface BrowserProps {
  sessionId: string;
  source: DiffSource;
  changes: DiffContent;
  uncommitted?: ReadonlySet<string>;
  /** Shown above the tree. */
  children: ReactNode;
}

function ChangeBrowser({
  sessionId,
  source,
  changes,
  uncommitted,
  children,
}: BrowserProps): ReactNode {
  const { client } = useApp();
  const { files } = changes;
  const [openPath, setOpenPath] = usePlace(sessionId, 'changes.open');
  const [filter = '', setFilter] = usePlace(sessionId, 'changes.filter');
  const collapsed = usePlaceSet(sessionId, 'changes.collapsed');
  const [activeId, setActiveId] = useState(openPath);
  const allRows = useMemo(() => {
    const wanted = filter.toLowerCase();
    return rowsOfChanges(files.filter(({ path }) => path.toLowerCase().includes(wanted)));
  }, [files, filter]);
  const collapsedIds = filter ? NO_ROWS : collapsed.paths;
  const rows = useMemo(() => collapseRows(allRows, collapsedIds), [allRows, collapsedIds]);
  const paths = useMemo(() => allRows.flatMap(({ file }) => file?.path ?? []), [allRows]);

  // Until a file is chosen the first is shown, and it stays when another comes before it.
  const [firstPath, setFirstPath] = useState<string>();
  const path = openPath ?? firstPath;
  const file = files.find((each) => each.path === path);
  if (!file && openPath === undefined && paths[0] !== firstPath) setFirstPath(paths[0]);

  // Each file has its own header, so the button that was pressed is replaced by a new one.
  const pressed = useRef<number>(undefined);
  const steppers = useRef(new Map<number, HTMLElement | null>());
  useLayoutEffect(() => {
    steppers.current.get(pressed.current ?? 0)?.focus();
    pressed.current = undefined;
  }, [path]);
  const stepperOf = (step: number): Parameters<typeof Button>[0] => ({
    look: 'quiet',
    ref: (element) => void steppers.current.set(step, element),
    onClick() {
      const at = paths.indexOf(path ?? '');
      const next = paths.at(at < 0 ? Math.min(step, 0) : (at + step) % paths.length);
      if (next === undefined) return;
      pressed.current = step;
      collapsed.delete(...ancestorsOf(next).map((directory) => `${directory}/`));
      setOpenPath(next);
      setActiveId(next);
    },
  });
  const activate = (row: ChangeRow): void => {
    if (row.file) setOpenPath(row.id);
    else if (row.expanded) collapsed.add(row.id);
    else collapsed.delete(row.id);
  };
  const onBack = (): void => setOpenPath(undefined);
  const download = useDownload('Download the patch', 'changes.patch', async (signal) => {
    const options = { maxOffset: Infinity, signal };
    const { bytes, truncated } = await readDiff(client, { ...source, format: 'raw' }, options);
    if (!truncated) return [bytes];
    throw new Error('The patch is larger than 32 MiB. Run “git diff” in the worktree instead.');
  });

  const side = (
    <>
      <div className="explorer-tools">
        <TreeSearch label="Filter the changes" value={filter} onChange={setFilter} />
        {download.button}
      </div>
      {download.problem}
      {children}
      <Summary
        {...changes}
        isOfCheckpoint={source.turnId !== undefined || typeof source.since === 'number'}
      />
      {rows.length === 0 ? (
        <p className="hint">No changed file matches. Try fewer letters.</p>
      ) : (
        <Tree
          label="Changed files"
          rows={rows}
          selectedId={path}
          activeId={activeId}
          onMove={({ id }) => setActiveId(id)}
          onActivate={activate}
        >
          {(row) => <RowLabel {...row} isUncommitted={uncommitted?.has(row.id)} />}
        </Tree>
      )}
    </>
  );
  return (
    <Explorer isOpen={openPath !== undefined} side={side}>
      {file && (
        <OpenChange key={path} {...{ sessionId, source, file, changes, onBack }}>
          {paths.length > 1 && (
            <>
              <Button icon={ChevronUp} label="Previous file" data-repeats {...stepperOf(-1)} />
              <Button icon={ChevronDown} label="Next file" data-repeats {...stepperOf(1)} />
            </>
          )}
        </OpenChange>
      )}
      {!file && openPath !== undefined && (
        <>
          <FileHead path={openPath} about="Unchanged" onBack={onBack} />
          <Empty icon={FileCheck} title="No changes in this file">
            It is not among the changes that are shown.
          </Empty>
        </>
      )}
    </Explorer>
  );
}

function NoChanges({ scope, worktree }: { scope: Scope; worktree?: Worktree }): ReactNode {
  if (scope === 'all' && worktree?.mergedAs)
    return (
      <Empty icon={FileCheck} title="All the work is merged">
        Choose a turn to see what it changed.
      </Empty>
    );
  if (scope === 'all')
    return (
      <Empty icon={GitBranch} title="No changes yet">
        What the agent edits in its worktree shows here, committed or not. {worktree?.warning}
      </Empty>
    );
  const titles = { new: 'Nothing is new', uncommitted: 'Everything is committed' };
  return (
    <Empty
      icon={FileCheck}
      title={
        scope === 'new' || scope === 'uncommitted' ? titles[scope] : 'That turn changed no file'
      }
    >
      Choose “All work” to see the rest.
    </Empty>
  );
}

export function Changes({ facts }: { facts: AgentFacts }): ReactNode {
  const { sessionId } = facts;
  const review = useReview(facts);
  const { scope, source } = useScope(review);
  const {
    data: changes,
    error,
    reload,
  } = useDiff(review.isRemoved ? undefined : source, { version: review.version, polls: true });
  const uncommitted = useUncommitted(review, changes?.revision);
  useMarkReviewed(review, Boolean(changes?.fileCount) && (scope === 'all' || scope === 'new'));
  if (review.isRemoved)
    return (
      <Empty icon={GitBranch} title="The worktree has been removed">
        What was merged or pushed is in the repository.
      </Empty>
    );
  const warning = review.worktree?.warning;
  const problem = error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>;
  return (
    <ReviewContext value={review}>
      <div className="changes">
        <ReviewBar uncommitted={uncommitted?.size} />
        <ShipStatus />
        {!changes ? (
          problem || <Loading what="the changes" />
        ) : changes.fileCount === 0 ? (
          problem || <NoChanges scope={scope} worktree={review.worktree} />
        ) : (
          <ChangeBrowser key={scope} {...{ sessionId, source, changes, uncommitted }}>
            {problem}
            {warning && <p className="hint">{warning}</p>}
          </ChangeBrowser>
        )}
      </div>
    </ReviewContext>
  );
}
