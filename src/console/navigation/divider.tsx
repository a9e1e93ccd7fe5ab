// The handle between two panes. Dragging it, or pressing an arrow key on it, moves it.
import type { KeyboardEvent, PointerEvent, ReactNode } from 'react';

export const EVEN_PERCENT = 50;

const STEP_PERCENT = 5;

/** The same as in navigation.css, which enforces it when the window shrinks. */
const MIN_PANE_PX = 340;

/** `percent` is the left pane's share of the width. */
export function Divider({
  percent,
  move,
}: {
  percent: number;
  move(percent: number): void;
}): ReactNode {
  const moveWithin = ({ width }: DOMRect, to: number): void => {
    const least = (100 * MIN_PANE_PX) / width;
    move(Math.min(100 - least, Math.max(least, to)));
  };
  const onPointerMove = ({ currentTarget, pointerId, clientX }: PointerEvent): void => {
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    const area = currentTarget.parentElement?.getBoundingClientRect();
    if (area) moveWithin(area, (100 * (clientX - area.left)) / area.width);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const area = event.currentTarget.parentElement?.getBoundingClientRect();
    const to = {
      ...{ ArrowLeft: percent - STEP_PERCENT, ArrowRight: percent + STEP_PERCENT },
      ...{ Home: 0, End: 100, Enter: EVEN_PERCENT },
    }[event.key];
    if (!area || to === undefined) return;
    event.preventDefault();
    moveWithin(area, to);
  };
  return (
    <div
      className="divider"
      role="separator"
      aria-label="Width of the left pane"
      aria-orientation="vertical"
      aria-valuenow={Math.round(percent)}
      tabIndex={0}
      onPointerDown={(event) => {
        // Otherwise the drag would select text, and take the focus from a terminal.
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={onPointerMove}
      onDoubleClick={() => move(EVEN_PERCENT)}
      onKeyDown={onKeyDown}
    />
  );
}
