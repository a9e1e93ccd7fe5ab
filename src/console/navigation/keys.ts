// The keys of the page-wide shortcuts, as the console shows them.

export const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

export const KEYS = {
  palette: IS_APPLE ? '⌘ K' : 'Ctrl K',
  paletteAnywhere: 'Ctrl Shift F',
  nextNeed: 'n',
  nextNeedAnywhere: 'Ctrl Shift .',
  otherPane: 'o',
  otherPaneAnywhere: 'Ctrl Shift ,',
  sidebar: 'b',
  home: 'h',
  search: '/',
  terminal: 't',
  agent: 'a',
  help: '?',
} as const;
