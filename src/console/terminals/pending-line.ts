// Draws the line that is being edited for a program on pipes. It lies over the terminal at the cursor,
// so that output which arrives meanwhile can't get mixed into it.
import type { Display } from './display.js';
import type { LineEditor } from './line-editor.js';

/** Returns a function to call after each edit. */
export function showPendingLine(
  { terminal, box, panning }: Display,
  editor: LineEditor,
  signal: AbortSignal,
): () => void {
  const line = box.appendChild(document.createElement('div'));
  const span = (): HTMLElement => line.appendChild(document.createElement('span'));
  const [before, caret, after] = [span(), span(), span()];
  line.className = 'pending-line';
  caret.className = 'caret';
  const draw = (): void => {
    const { viewportY, baseY } = terminal.buffer.active;
    line.hidden = editor.before + editor.after === '' || viewportY < baseY;
    if (line.hidden) return;
    const { left, top, width, height } = panning.cursorBox;
    before.textContent = editor.before;
    after.textContent = editor.after;
    Object.assign(line.style, {
      ...{ top: `${top}px`, textIndent: `${left}px`, width: `${width * terminal.cols + 1}px` },
      ...{ fontSize: `${terminal.options.fontSize}px`, lineHeight: `${height}px` },
    });
    // A line that wraps past the last row makes the box scroll.
    box.scrollTop = Math.max(box.scrollTop, top + caret.offsetTop + height - box.clientHeight);
  };
  const rendering = terminal.onRender(draw);
  signal.addEventListener('abort', () => {
    rendering.dispose();
    line.remove();
  });
  draw();
  return draw;
}
