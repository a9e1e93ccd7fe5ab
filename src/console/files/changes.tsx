// The Changes tab: the tree of files that differ in an agent's worktree, and one file's diff.
import { ChevronDown, ChevronUp, FileCheck, GitBranch } from 'lucide-react';
import { useCallback, useLayoutEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { messageOf } from '../state/errors.js';
import { useApp, useQuery } from '../state/hooks.js';
import { usePlace } from '../state/place.js';
import { LineCounts, StatusIcon } from './change-marks.js';
import { collapseRows, rowsOfChanges, type ChangeRow } from './change-rows.js';
import { Explorer, FileHead, TreeSearch } from './explorer.js';
import { useFollowed, type Load } from './follow.js';
import { OpenChange } from './open-change.js';
import { ancestorsOf, displayName } from './paths.js';
import { usePlaceSet } from './place-set.js';
import { readDiff, type DiffContent, type Worktree } from './read-diff.js';
import { Tree } from './tree.js';
import { useDownload } from './use-download.js';

const MAX_FILES = 50_000;

const NO_ROWS: ReadonlySet<string> = new Set();

function RowLabel({ name, file }: ChangeRow): ReactNode {
  return (
    <>
      {file && <StatusIcon status={file.status} />}
      <span className="clipped name">{displayName(name)}</span>
      {file && <LineCounts {...file} />}
    </>
  );
}

function Summary({ files, fileCount, baseCommit }: DiffContent): ReactNode {
  const sum = (count: 'additions' | 'deletions'): number =>
    files.reduce((total, file) => total + (file[count] ?? 0), 0);
  return (
    <div className="line change-summary">
      <span className="spacer">
        <strong>{pluralize(fileCount, 'file')}</strong> since <code>{baseCommit.slice(0, 8)}</code>
        {fileCount > files.length && `. These are the first ${files.length.toLocaleString('en')}.`}
      </span>
      <LineCounts additions={sum('additions')} deletions={sum('deletions')} />
    </div>
  );
}

interface BrowserProps {
  sessionId: string;
  worktree: Worktree;
  changes: DiffContent;
  /** Shown above the tree. */
  children: ReactNode;
}

function ChangeBrowser({ sessionId, worktree, changes, children }: BrowserProps): ReactNode {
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
    const { bytes, truncated } = await readDiff(client, { ...worktree, format: 'raw' }, options);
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
      <Summary {...changes} />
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
          {(row) => <RowLabel {...row} />}
        </Tree>
      )}
    </>
  );
  return (
    <Explorer isOpen={openPath !== undefined} side={side}>
      {file && (
        <OpenChange key={path} {...{ sessionId, worktree, file, changes, onBack }}>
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
            It no longer differs from the base commit.
          </Empty>
        </>
      )}
    </Explorer>
  );
}

interface Props extends Worktree {
  sessionId: string;
  /** A change means that files have probably changed. */
  version: unknown;
}

export function Changes({ sessionId, workspaceId, worktreeId, version }: Props): ReactNode {
  const { client } = useApp();
  const load = useCallback<Load<DiffContent>>(
    (previous, signal) =>
      readDiff(
        client,
        { workspaceId, worktreeId, format: 'stat' },
        { maxOffset: MAX_FILES, previous, signal },
      ),
    [client, workspaceId, worktreeId],
  );
  const { data: changes, error, reload } = useFollowed(load, { version, polls: true });
  const { worktrees } = useQuery('worktree.list', { workspaceId }).data ?? {};
  const warning = worktrees?.find(({ id }) => id === worktreeId)?.warning;
  const problem = error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>;
  if (!changes) return problem || <Loading what="the changes" />;
  if (changes.fileCount === 0)
    return (
      problem || (
        <Empty icon={GitBranch} title="No changes yet">
          What the agent edits in its worktree shows here, committed or not. {warning}
        </Empty>
      )
    );
  return (
    <ChangeBrowser {...{ sessionId, changes }} worktree={{ workspaceId, worktreeId }}>
      {problem}
      {warning && <p className="hint">{warning}</p>}
    </ChangeBrowser>
  );
}
