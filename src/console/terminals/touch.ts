// Turns a finger's drag, and the glide after it, into scrolling. xterm.js does not scroll by touch.

/** A finger that has moved less than this is still tapping. */
export const TAP_SLOP_PX = 8;

/** A glide loses about two thirds of its speed in this time, as on iOS. */
const GLIDE_MS = 325;
const SLOWEST_PX_PER_MS = 0.05;

/** A finger that has rested this long before it lifts does not start a glide. */
const REST_MS = 80;

export function isTouchScreen(): boolean {
  return matchMedia('(pointer: coarse)').matches;
}

interface Drag {
  pointerId: number;
  x: number;
  y: number;
  at: number;
  /** Set once the finger has left the slop. A drag keeps to one axis. */
  axis?: 'x' | 'y';
  speed: number;
}

/** `scroll` gets the pixels to scroll by, right and down. `element` needs a `touch-action` without panning. */
export function onTouchDrag(
  element: HTMLElement,
  scroll: (x: number, y: number) => void,
  signal: AbortSignal,
): void {
  let drag: Drag | undefined;
  let frame = 0;
  const along = (axis: Drag['axis'], px: number): void =>
    axis === 'x' ? scroll(px, 0) : scroll(0, px);
  const glide = (axis: Drag['axis'], speed: number, from: number): void => {
    if (Math.abs(speed) < SLOWEST_PX_PER_MS || signal.aborted) return;
    frame = requestAnimationFrame((now) => {
      const slower = speed * Math.exp(-Math.max(0, now - from) / GLIDE_MS);
      along(axis, (speed - slower) * GLIDE_MS);
      glide(axis, slower, now);
    });
  };
  const onDown = ({
    pointerType,
    isPrimary,
    pointerId,
    screenX,
    screenY,
    timeStamp,
  }: PointerEvent): void => {
    cancelAnimationFrame(frame);
    // A second finger starts a pinch, which is the browser's.
    const starts = pointerType !== 'mouse' && isPrimary;
    drag = starts ? { pointerId, x: screenX, y: screenY, at: timeStamp, speed: 0 } : undefined;
  };
  const onMove = ({ pointerId, screenX, screenY, timeStamp }: PointerEvent): void => {
    if (pointerId !== drag?.pointerId) return;
    const moved = { x: drag.x - screenX, y: drag.y - screenY };
    if (!drag.axis && Math.hypot(moved.x, moved.y) < TAP_SLOP_PX) return;
    // The row under the finger is replaced as the terminal scrolls.
    element.setPointerCapture(pointerId);
    const axis = drag.axis ?? (Math.abs(moved.x) > Math.abs(moved.y) ? 'x' : 'y');
    const speed = (drag.speed + moved[axis] / Math.max(8, timeStamp - drag.at)) / 2;
    drag = { pointerId, x: screenX, y: screenY, at: timeStamp, axis, speed };
    along(axis, moved[axis]);
  };
  const onUp = ({ type, timeStamp }: PointerEvent): void => {
    if (type === 'pointerup' && drag?.axis && timeStamp - drag.at < REST_MS)
      glide(drag.axis, drag.speed, performance.now());
    drag = undefined;
  };
  element.addEventListener('pointerdown', onDown, { signal });
  element.addEventListener('pointermove', onMove, { signal });
  element.addEventListener('pointerup', onUp, { signal });
  element.addEventListener('pointercancel', onUp, { signal });
  // A key returns the terminal to its prompt, and a glide would carry it away again.
  element.addEventListener('keydown', () => cancelAnimationFrame(frame), { signal, capture: true });
}
