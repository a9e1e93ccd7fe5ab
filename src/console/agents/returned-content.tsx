// Shows an image, audio clip, resource or link that an agent or one of its tools returned.
import type { Content } from 'holdfast/browser';
import { Link as LinkIcon, Paperclip } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { stripAnsi, formatBytes, escapeInvisible } from '../components/format.js';
import { QueryView } from '../components/states.js';
import { Link } from './markdown.js';
import { useItem, type ItemRef } from './stored-item.js';
import { DownloadItem, FullText } from './full-text.js';

/** A larger image can only be downloaded. */
const MAX_IMAGE_BYTES = 8 << 20;

/** An image is scaled down to this many pixels on its longer side, which bounds its memory. */
const MAX_IMAGE_PX = 1600;

const RASTER_TYPE = /^image\/(?:png|jpeg|gif|webp|avif|bmp)$/;
const TEXT_TYPE = /^text\/|json|xml|yaml|toml|script/;

const TYPE_LABELS = { image: 'Image', audio: 'Audio', resource: 'Resource', link: 'Link' };

/**
 * Draws on a canvas, so untrusted bytes become only pixels and the CSP need not allow `blob:` URLs.
 */
function ImageCanvas({ bytes, label }: { bytes: BlobPart; label: string }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [broken, setBroken] = useState(false);
  useEffect(() => {
    const draw = (bitmap: ImageBitmap): void => {
      const scale = Math.min(1, MAX_IMAGE_PX / Math.max(bitmap.width, bitmap.height));
      const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
      if (canvas.current) Object.assign(canvas.current, { width, height });
      canvas.current?.getContext('2d')?.drawImage(bitmap, 0, 0, width, height);
      bitmap.close();
    };
    createImageBitmap(new Blob([bytes])).then(draw, () => setBroken(true));
  }, [bytes]);
  if (broken) return <p className="hint">The browser can't show this image.</p>;
  return <canvas ref={canvas} width={0} height={0} role="img" aria-label={label} />;
}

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
