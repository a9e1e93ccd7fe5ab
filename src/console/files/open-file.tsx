// One file of the Files tab, as text or as a picture. It follows the disk.
import { File, FileQuestion } from 'lucide-react';
import { useCallback, useMemo, useState, type ReactNode } from 'react';
import { CodeLines } from '../components/code-lines.js';
import { formatBytes, pluralize } from '../components/format.js';
import { MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { Empty, Loading, Problem } from '../components/states.js';
import { languageOf } from '../components/syntax.js';
import { useApp } from '../state/hooks.js';
import { decodeFile, isBinary, type FileText } from './decode-file.js';
import { FileHead, Notes } from './explorer.js';
import { FileBody } from './file-body.js';
import { useFollowed, type Load } from './follow.js';
import { displayName, imageKindOf } from './paths.js';
import { isSimpleSvg, Picture, PreviewSwitch } from './picture.js';
import { fileProblemOf } from './problems.js';
import { readToShow, readWhole, type FileContent, type FileRef } from './read-file.js';
import { useDownload } from './use-download.js';

interface ContentProps {
  path: string;
  text?: FileText;
}

function Content({ path, text }: ContentProps): ReactNode {
  if (!text)
    return (
      <Empty icon={FileQuestion} title={imageKindOf(path) ? 'A large image' : 'A binary file'}>
        {imageKindOf(path) && `Images of up to ${formatBytes(MAX_IMAGE_BYTES)} are shown here. `}
        Download it to open it.
      </Empty>
    );
  if (text.rows.length === 0)
    return (
      <Empty icon={File} title="An empty file">
        Whatever is written to it will show here.
      </Empty>
    );
  return (
    <>
      <CodeLines rows={text.rows} language={languageOf(path, text.rows[0]?.text)} numbered fills />
      {text.continues && (
        <p className="caution">The file continues. Download it to read the rest.</p>
      )}
    </>
  );
}

interface Props extends FileRef {
  version: unknown;
  onBack(): void;
}

export function OpenFile({ sessionId, path, version, onBack }: Props): ReactNode {
  const { client } = useApp();
  const load = useCallback<Load<FileContent>>(
    (previous, signal) => readToShow(client, { sessionId, path }, previous, signal),
    [client, sessionId, path],
  );
  const { data: content, error } = useFollowed(load, { version, polls: true });
  const download = useDownload('Download', path, (signal, onProgress) =>
    readWhole(client, { sessionId, path }, onProgress, signal),
  );
  const [chosenPreview, choosePreview] = useState<boolean>();
  const isCut = content !== undefined && content.bytes.length < content.byteLength;
  const imageKind = isCut || !content?.byteLength ? undefined : imageKindOf(path);
  const text = useMemo(
    () => (content && !isBinary(content.bytes) ? decodeFile(content.bytes, isCut) : undefined),
    [content, isCut],
  );
  const isPicture = useMemo(
    () =>
      imageKind === 'svg'
        ? (chosenPreview ?? (content !== undefined && isSimpleSvg(content.bytes)))
        : imageKind === 'raster',
    [imageKind, chosenPreview, content],
  );
  const shownText = isPicture ? undefined : text;
  const about = content && (
    <>
      {shownText &&
        (shownText.continues ? 'The start of ' : `${pluralize(shownText.rows.length, 'line')} · `)}
      {formatBytes(content.byteLength)}
      {content.realPath && (
        <span className="clipped">Links to {displayName(content.realPath)}</span>
      )}
      <Notes notes={shownText?.notes} />
    </>
  );
  return (
    <>
      <FileHead {...{ path, about, onBack }}>
        {imageKind === 'svg' && <PreviewSwitch on={isPicture} onChange={choosePreview} />}
        {content && download.button}
      </FileHead>
      {download.problem}
      {error !== undefined && (
        <Problem>
          {fileProblemOf(error, path)} {content && 'This is what it last held.'}
        </Problem>
      )}
      {!content && error === undefined && <Loading what="the file" />}
      {content && (
        <FileBody sessionId={sessionId} place="files.scroll" path={path}>
          {isPicture ? (
            <Picture path={path} bytes={content.bytes} />
          ) : (
            <Content {...{ path, text }} />
          )}
        </FileBody>
      )}
    </>
  );
}
