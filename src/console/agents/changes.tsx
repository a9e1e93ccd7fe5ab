// The Changes tab: the diff of an agent's worktree, file by file.
import type { Params, Result } from 'holdfast/browser';
import { GitBranch, RefreshCw } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Diff } from '../components/code.js';
import { FoldLine } from '../components/fold-line.js';
import { pluralize } from '../components/format.js';
import { QueryView, Empty } from '../components/states.js';
import { useQuery } from '../state/hooks.js';

/** This many files start expanded, if their diffs are short. Each one costs a run of git. */
const OPEN_FILES = 5;
const SHORT_LINES = 300;

type Worktree = Pick<Params<'worktree.diff'>, 'workspaceId' | 'worktreeId'>;
type File = Result<'worktree.diff'>['files'][number];

interface FileProps {
  worktree: Worktree;
  file: File;
  revision: string;
  first: boolean;
}

function ChangedFile({
  worktree,
  file: { path, status, additions, deletions },
  revision,
  first,
}: FileProps): ReactNode {
  const [open, setOpen] = useState(
    first && (additions ?? Infinity) + (deletions ?? 0) <= SHORT_LINES,
  );
  const query = useQuery('worktree.diff', open ? { ...worktree, path } : undefined, revision);
  return (
    <li className="tool">
      <FoldLine open={open} onChange={setOpen}>
        <code>{path}</code>
        {status !== 'modified' && <span className="chip">{status}</span>}
        {additions === undefined ? (
          <span className="hint">binary</span>
        ) : (
          <>
            <span className="plus">+{additions}</span>
            <span className="minus">−{deletions}</span>
          </>
        )}
      </FoldLine>
      {open && (
        <div className="tool-body">
          <QueryView to={query} what="its diff">
            {({ patch, nextOffset }) => (
              <>
                <Diff
                  lines={patch
                    .slice(patch.indexOf('\n@@') + 1)
                    .replace(/\n$/, '')
                    .split('\n')}
                />
                {nextOffset !== undefined && (
                  <p className="hint">
                    The diff is truncated. <code>holdfast worktree diff</code> shows all of it.
                  </p>
                )}
              </>
            )}
          </QueryView>
        </div>
      )}
    </li>
  );
}

export function Changes({ version, ...worktree }: Worktree & { version: unknown }): ReactNode {
  const query = useQuery('worktree.diff', worktree, version);
  const { warning } =
    useQuery('worktree.list', { workspaceId: worktree.workspaceId }).data?.worktrees.find(
      ({ id }) => id === worktree.worktreeId,
    ) ?? {};
  const refresh = (
    <Button icon={RefreshCw} onClick={query.reload}>
      Refresh
    </Button>
  );
  return (
    <QueryView to={query} what="the changes">
      {({ files, fileCount, baseCommit, revision }) =>
        fileCount === 0 ? (
          <Empty icon={GitBranch} title="No changes yet" action={refresh}>
            What the agent edits in its worktree shows here, committed or not. {warning}
          </Empty>
        ) : (
          <div className="column padded broad">
            <div className="line">
              <span>
                <strong>{pluralize(fileCount, 'file')}</strong> changed since{' '}
                <code>{baseCommit.slice(0, 8)}</code>
                {fileCount > files.length && `. These are the first ${files.length}.`}
              </span>
              <span className="spacer" />
              {refresh}
            </div>
            {warning && <p className="hint">{warning}</p>}
            <ul className="stack">
              {files.map((file, index) => (
                <ChangedFile
                  key={file.path}
                  {...{ worktree, file, revision }}
                  first={index < OPEN_FILES}
                />
              ))}
            </ul>
          </div>
        )
      }
    </QueryView>
  );
}
