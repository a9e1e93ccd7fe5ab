// The part of the page that an on-screen keyboard leaves visible. Chromium and Firefox shrink the
// layout for the keyboard. Safari does not, so dialogs and menus are fitted to this area.

export function visibleArea(): { top: number; height: number } {
  // Pinching also shrinks the visual viewport, and must not move anything.
  if (!visualViewport || visualViewport.scale > 1.01) return { top: 0, height: innerHeight };
  return { top: visualViewport.offsetTop, height: visualViewport.height };
}

/** Calls `listener` when the area changes. Returns how to stop. */
export function onVisibleAreaChange(listener: () => void): () => void {
  const controller = new AbortController();
  for (const type of ['resize', 'scroll'])
    visualViewport?.addEventListener(type, listener, { signal: controller.signal });
  return () => controller.abort();
}

/** Keeps `--visible-top` and `--visible-height` current for the style sheets. */
export function publishVisibleArea(): void {
  onVisibleAreaChange(() => {
    for (const [name, pixels] of Object.entries(visibleArea()))
      document.documentElement.style.setProperty(`--visible-${name}`, `${pixels}px`);
    const focused = document.activeElement;
    if (focused?.matches('dialog :is(input, textarea)'))
      focused.scrollIntoView({ block: 'nearest' });
  });
}
