// The colours of a terminal's screen and log.

/** Dark in both page themes, since Holdfast tells programs that the background is dark. */
export const THEME = {
  background: '#0c0e12',
  foreground: '#eceff4',
  cursor: '#5eead4',
  selectionBackground: '#33415e',
  black: '#2b303b',
  red: '#f87171',
  green: '#6ee7a0',
  yellow: '#f5cf6b',
  blue: '#7aa7ff',
  magenta: '#d8a4ff',
  cyan: '#67dbe8',
  white: '#dfe3ea',
  brightBlack: '#8891a1',
  brightRed: '#fca5a5',
  brightGreen: '#a1f2c0',
  brightYellow: '#fde68a',
  brightBlue: '#a5c4ff',
  brightMagenta: '#e9c9ff',
  brightCyan: '#a5f3fc',
  brightWhite: '#ffffff',
};
