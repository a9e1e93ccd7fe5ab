// One changed file of the Changes tab: its diff, or its picture before and after.
import { FileQuestion, FileText } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { formatBytes } from '../components/format.js';
import { MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { CommentButton, CommentedDiff } from '../review/comments.js';
import { messageOf } from '../state/errors.js';
import { useApp } from '../state/hooks.js';
import { LineCounts } from './change-marks.js';
import { FileHead, Notes } from './explorer.js';
import { FileBody } from './file-body.js';
import { imageKindOf } from './paths.js';
import { Picture, PreviewSwitch } from './picture.js';
import { readDiff, type ChangedFile, type DiffContent, type DiffSource } from './read-diff.js';
import { useDiff, usePatch, type DiffTarget } from './use-diff.js';
import { useDownload } from './use-download.js';

const STATUS_LABELS = { added: 'Added', modified: 'Modified', deleted: 'Deleted' };

function SidePicture({
  version,
  ...target
}: DiffTarget & { path: string; version?: string }): ReactNode {
  const { data, error, reload } = useDiff(target, { version, polls: false });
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
  source: DiffSource;
  file: ChangedFile;
  /** All the changes. This file's diff is checked when they change. */
  changes: Pick<DiffContent, 'revision' | 'truncated'>;
  onBack(): void;
  /** Buttons. */
  children: ReactNode;
}

export function OpenChange(props: Props): ReactNode {
  const { sessionId, source, file, changes, onBack, children } = props;
  const { client } = useApp();
  const { path, status } = file;
  const target = { ...source, path };
  // The revision of a truncated patch does not cover every file.
  const { data, error, reload } = useDiff(target, {
    version: changes.revision,
    polls: changes.truncated,
  });
  const patch = usePatch(data);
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
          <CommentedDiff path={path} rows={patch.rows} />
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
        {patch && !showsPictures && <CommentButton path={path} rows={patch.rows} />}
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
