// Shows an image file, and the switch between an SVG's picture and its source.
import { Eye } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { formatBytes } from '../components/format.js';
import { ImageCanvas } from '../components/image-canvas.js';
import { displayName, imageKindOf, nameOf } from './paths.js';

const MAX_SIMPLE_SVG_BYTES = 256 << 10;

/** An SVG is drawn on the page's thread, and each of these can multiply the work without bound. */
const COSTLY_SVG =
  /[<:](?:use|filter|pattern|mask|marker|image|foreignObject)\b|!ENTITY|filter\s*[:=]|dasharray|\0/i;

/** Any other SVG is drawn only on request. */
export function isSimpleSvg(bytes: Uint8Array): boolean {
  return bytes.length <= MAX_SIMPLE_SVG_BYTES && !COSTLY_SVG.test(new TextDecoder().decode(bytes));
}

interface Props {
  path: string;
  bytes: Uint8Array<ArrayBuffer>;
  /** Which version of the file this is. */
  title?: string;
}

export function Picture({ path, bytes, title }: Props): ReactNode {
  return (
    <figure className="picture">
      <ImageCanvas
        bytes={bytes}
        label={[title, displayName(nameOf(path))].filter(Boolean).join(': ')}
        isSvg={imageKindOf(path) === 'svg'}
        caption={(size) => (
          <figcaption className="hint">
            {title ? `${title} · ${size} · ${formatBytes(bytes.length)}` : size}
          </figcaption>
        )}
      />
    </figure>
  );
}

export function PreviewSwitch({
  on,
  onChange,
}: {
  on: boolean;
  onChange(on: boolean): void;
}): ReactNode {
  return (
    <Button
      look="quiet"
      icon={Eye}
      label="Show as a picture"
      aria-pressed={on}
      onClick={() => onChange(!on)}
    />
  );
}
