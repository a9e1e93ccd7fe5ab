// The log's scrollbar. It spans all of the output, where the browser's would span only the loaded
// lines.
import { useRef, useState, type PointerEvent, type ReactNode } from 'react';
import { useObservable } from '../state/observable.js';
import type { LogController } from './log-controller.js';

export function LogScrollbar({
  controller,
  controls,
}: {
  controller: LogController;
  /** The id of the element that it scrolls. */
  controls: string;
}): ReactNode {
  const scroll = useObservable(controller.scroll);
  const thumb = useRef<HTMLDivElement>(null);
  /** The thumb follows the pointer, which holds it `grip` pixels from its top. */
  const [drag, setDrag] = useState<{ grip: number; at: number; share: number }>();
  const { at, share } = drag ?? scroll;
  const moveTo = ({ currentTarget, clientY }: PointerEvent, grip: number): void => {
    const track = currentTarget.getBoundingClientRect();
    const travel = Math.max(1, track.height - (thumb.current?.offsetHeight ?? 0));
    const to = Math.min(1, Math.max(0, (clientY - grip - track.top) / travel));
    setDrag({ grip, at: to, share });
    controller.seek(to);
  };
  const onPointerDown = (event: PointerEvent): void => {
    if (event.button !== 0 || !thumb.current) return;
    const { top, height } = thumb.current.getBoundingClientRect();
    event.preventDefault();
    event.currentTarget.setPointerCapture(event.pointerId);
    controller.viewport.element.focus({ preventScroll: true });
    if (event.target === thumb.current) setDrag({ grip: event.clientY - top, at, share });
    else moveTo(event, height / 2);
  };
  return (
    <div
      className={drag ? 'log-scrollbar dragged' : 'log-scrollbar'}
      role="scrollbar"
      aria-label="Place in the log"
      aria-controls={controls}
      aria-valuenow={Math.round(at * 100)}
      hidden={share >= 1}
      onPointerDown={onPointerDown}
      onPointerMove={(event) => drag && moveTo(event, drag.grip)}
      onLostPointerCapture={() => setDrag(undefined)}
      onWheel={({ deltaY }) => controller.viewport.element.scrollBy(0, deltaY)}
    >
      <div
        ref={thumb}
        style={{ top: `${at * 100}%`, translate: `0 ${-at * 100}%`, height: `${share * 100}%` }}
      />
    </div>
  );
}
