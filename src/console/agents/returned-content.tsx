// Shows an image, audio clip, resource or link that an agent or one of its tools returned.
import type { Content } from 'holdfast/browser';
import { Link as LinkIcon, Paperclip } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { stripAnsi, formatBytes, escapeInvisible } from '../components/format.js';
import { ImageCanvas, MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { QueryView } from '../components/states.js';
import { Link } from './markdown.js';
import { useItem, type ItemRef } from './stored-item.js';
import { DownloadItem, FullText } from './full-text.js';

const RASTER_TYPE = /^image\/(?:png|jpeg|gif|webp|avif|bmp)$/;
const TEXT_TYPE = /^text\/|json|xml|yaml|toml|script/;

const TYPE_LABELS = { image: 'Image', audio: 'Audio', resource: 'Resource', link: 'Link' };

function StoredImage({ itemRef, label }: { itemRef: ItemRef; label: string }): ReactNode {
  return (
    <QueryView to={useItem(itemRef, MAX_IMAGE_BYTES)} what="the image">
      {({ bytes }) => <ImageCanvas bytes={bytes} label={label} />}
    </QueryView>
  );
}

export function ReturnedContent({
  sessionId,
  content,
}: {
  sessionId: string;
  content: Content;
}): ReactNode {
  const [reading, setReading] = useState(false);
  const { type, itemId, uri, mimeType, byteLength = 0 } = content;
  const label = escapeInvisible(content.name ?? uri ?? TYPE_LABELS[type]);
  if (type === 'link')
    return (
      <p className="attached-link">
        <LinkIcon size={14} aria-hidden /> <Link href={uri}>{label}</Link>
        {uri && content.name && <span className="hint"> {escapeInvisible(uri)}</span>}
      </p>
    );
  const itemRef = { sessionId, itemId, part: 'output' } as const;
  const isImage = type === 'image' || RASTER_TYPE.test(mimeType ?? '');
  const isText = type === 'resource' && TEXT_TYPE.test(mimeType ?? 'text/plain');
  const fileName =
    (content.name ?? uri)?.split('/').at(-1) ||
    `${itemId}.${/\/(\w+)/.exec(mimeType ?? '')?.[1] ?? 'bin'}`;
  return (
    <div className="attached" role="group" aria-label={label}>
      {isImage && byteLength <= MAX_IMAGE_BYTES && <StoredImage itemRef={itemRef} label={label} />}
      <div className="line wraps">
        <Paperclip size={14} aria-hidden />
        <span>{label}</span>
        <span className="hint">
          {[mimeType, formatBytes(byteLength)].filter(Boolean).join(' · ')}
        </span>
        {isText && (
          <Button aria-expanded={reading} onClick={() => setReading(!reading)}>
            {reading ? 'Hide' : 'Read'}
          </Button>
        )}
        <DownloadItem itemRef={itemRef} fileName={fileName}>
          Download
        </DownloadItem>
      </div>
      {reading && <FullText {...itemRef}>{(text) => <Code>{stripAnsi(text)}</Code>}</FullText>}
    </div>
  );
}
