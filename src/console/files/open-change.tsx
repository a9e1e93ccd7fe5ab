// One changed file of the Changes tab: its diff, or its picture before and after.
import { FileQuestion, FileText } from 'lucide-react';
import { useCallback, useMemo, useState, type ReactNode } from 'react';
import { CodeLines } from '../components/code-lines.js';
import { formatBytes } from '../components/format.js';
import { MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { languageOf } from '../components/syntax.js';
import { messageOf } from '../state/errors.js';
import { useApp } from '../state/hooks.js';
import { LineCounts } from './change-marks.js';
import { FileHead, Notes } from './explorer.js';
import { FileBody } from './file-body.js';
import { useFollowed, type Load } from './follow.js';
import { parsePatch } from './parse-patch.js';
import { imageKindOf } from './paths.js';
import { Picture, PreviewSwitch } from './picture.js';
import { readDiff, type ChangedFile, type DiffContent, type Worktree } from './read-diff.js';
import { MAX_TEXT_BYTES } from './read-file.js';
import { useDownload } from './use-download.js';

const STATUS_LABELS = { added: 'Added', modified: 'Modified', deleted: 'Deleted' };

interface Target extends Worktree {
  path: string;
  side?: 'old' | 'new';
}

function useDiffOf(
  { workspaceId, worktreeId, path, side }: Target,
  options: Parameters<typeof useFollowed>[1],
): ReturnType<typeof useFollowed<DiffContent>> {
  const { client } = useApp();
  const load = useCallback<Load<DiffContent>>(
    (previous, signal) =>
      readDiff(
        client,
        { workspaceId, worktreeId, path, side, format: 'raw' },
        { maxOffset: side ? MAX_IMAGE_BYTES : MAX_TEXT_BYTES, previous, signal },
      ),
    [client, workspaceId, worktreeId, path, side],
  );
  return useFollowed(load, options);
}

function SidePicture({ version, ...target }: Target & { version?: string }): ReactNode {
  const { data, error, reload } = useDiffOf(target, { version, polls: false });
  const title = target.side === 'old' ? 'Before' : 'After';
  if (error !== undefined) return <Problem retry={reload}>{messageOf(error)}</Problem>;
  if (!data) return <Loading what="the image" />;
  if (!data.isCut) return <Picture path={target.path} bytes={data.bytes} title={title} />;
  return (
    <p className="hint">
      {title}: too large to show, at over {formatBytes(MAX_IMAGE_BYTES)}.
    </p>
  );
}

interface Props {
  sessionId: string;
  worktree: Worktree;
  file: ChangedFile;
  /** All the changes. This file's diff is checked when they change. */
  changes: Pick<DiffContent, 'revision' | 'truncated'>;
  onBack(): void;
  /** Buttons. */
  children: ReactNode;
}

export function OpenChange(props: Props): ReactNode {
  const { sessionId, worktree, file, changes, onBack, children } = props;
  const { client } = useApp();
  const { path, status } = file;
  const target = { ...worktree, path };
  // The revision of a truncated patch does not cover every file.
  const { data, error, reload } = useDiffOf(target, {
    version: changes.revision,
    polls: changes.truncated,
  });
  const patch = useMemo(
    () => data && parsePatch(new TextDecoder().decode(data.bytes), data.isCut),
    [data],
  );
  const download = useDownload(
    status === 'deleted' ? 'Download the deleted file' : 'Download the file',
    path,
    async (signal) => {
      const side = status === 'deleted' ? 'old' : 'new';
      const params = { ...target, side, format: 'raw' } as const;
      return [(await readDiff(client, params, { maxOffset: Infinity, signal })).bytes];
    },
  );
  const [previews, setPreviews] = useState(false);
  const isBinary = file.additions === undefined;
  const imageKind = imageKindOf(path);
  const showsPictures = imageKind === 'svg' ? previews : imageKind === 'raster' && isBinary;

  const bodyOf = ({ revision }: DiffContent): ReactNode => {
    if (showsPictures)
      return (
        <div className="pictures">
          {status !== 'added' && <SidePicture {...target} side="old" />}
          {status !== 'deleted' && <SidePicture {...target} side="new" version={revision} />}
        </div>
      );
    if (patch?.rows.length)
      return (
        <>
          <CodeLines rows={patch.rows} language={languageOf(path)} numbered fills />
          {patch.continues && (
            <p className="caution">The diff continues. Download the patch to read it all.</p>
          )}
        </>
      );
    return isBinary ? (
      <Empty icon={FileQuestion} title="A binary file">
        It has no lines to compare. Download it to open it.
      </Empty>
    ) : (
      <Empty icon={FileText} title="No lines changed">
        {status === 'modified' ? "Only the file's permissions changed." : 'The file is empty.'}
      </Empty>
    );
  };
  const about = (
    <>
      {STATUS_LABELS[status]}
      {!isBinary && <LineCounts {...file} />}
      <Notes notes={patch?.notes} />
    </>
  );
  return (
    <>
      <FileHead {...{ path, about, onBack }}>
        {imageKind === 'svg' && <PreviewSwitch on={previews} onChange={setPreviews} />}
        {children}
        {download.button}
      </FileHead>
      {download.problem}
      {error !== undefined && <Problem retry={reload}>{messageOf(error)}</Problem>}
      {!data && error === undefined && <Loading what="its diff" />}
      {data && (
        <FileBody sessionId={sessionId} place="changes.scroll" path={path}>
          {bodyOf(data)}
        </FileBody>
      )}
    </>
  );
}
