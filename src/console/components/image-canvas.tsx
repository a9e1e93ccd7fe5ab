// Draws an untrusted image on a canvas, so that its bytes become only pixels.
import { useEffect, useRef, useState, type ReactNode } from 'react';

/** A larger image can only be downloaded. */
export const MAX_IMAGE_BYTES = 8 << 20;

/** An image is scaled down to this many pixels on its longer side, which bounds its memory. */
const MAX_IMAGE_PX = 1600;

/**
 * Browsers decode an SVG only in an image element, where it can run no script and load nothing. The
 * element is never in the page and its URL is revoked, so the SVG can't be opened as a document.
 */
async function decodeSvg(bytes: BlobPart): Promise<HTMLImageElement> {
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([bytes], { type: 'image/svg+xml' }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

interface Props {
  bytes: BlobPart;
  label: string;
  isSvg?: boolean;
  /** Shown below the image, given its size in pixels. */
  caption?: (size: string) => ReactNode;
}

export function ImageCanvas({ bytes, label, isSvg, caption }: Props): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [outcome, setOutcome] = useState<{ size?: string; broken?: true }>({});
  useEffect(() => {
    let isCurrent = true;
    const draw = (image: ImageBitmap | HTMLImageElement): void => {
      // An SVG need not state its size.
      const [width, height] = [image.width || 300, image.height || 150];
      const scale = Math.min(isSvg ? devicePixelRatio : 1, MAX_IMAGE_PX / Math.max(width, height));
      const target = canvas.current;
      if (isCurrent && target) {
        [target.width, target.height] = [Math.ceil(width * scale), Math.ceil(height * scale)];
        if (isSvg) target.style.width = `${Math.min(width, target.width)}px`;
        target.getContext('2d')?.drawImage(image, 0, 0, target.width, target.height);
        setOutcome({ size: `${width} × ${height}` });
      }
      if (image instanceof ImageBitmap) image.close();
    };
    (isSvg ? decodeSvg(bytes) : createImageBitmap(new Blob([bytes]))).then(draw).catch(() => {
      if (isCurrent) setOutcome({ broken: true });
    });
    return () => void (isCurrent = false);
  }, [bytes, isSvg]);
  const { size, broken } = outcome;
  return (
    <>
      <canvas ref={canvas} width={0} height={0} role="img" aria-label={label} hidden={!size} />
      {broken && <p className="hint">The browser can't show this image.</p>}
      {size && caption?.(size)}
    </>
  );
}
