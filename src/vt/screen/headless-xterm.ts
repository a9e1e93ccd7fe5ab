// Creates the headless xterm instance behind an emulator, with bounds on its work and memory.
import unicode11 from '@xterm/addon-unicode11';
import headless, { type Terminal } from '@xterm/headless';
import { MAX_TITLE_LENGTH } from '../parser/output-scanner.js';
import type { Size } from '../size.js';
import { limitXtermWork } from './xterm-bounds.js';
import { coreOf, type XtermCore } from './xterm-internals.js';

export const SCROLLBACK_ROWS = 1000;

export interface Xterm {
  terminal: Terminal;
  core: XtermCore;
}

export function createXterm(size: Size): Xterm {
  const terminal = new headless.Terminal({
    rows: size.rows,
    cols: size.cols,
    scrollback: SCROLLBACK_ROWS,
    allowProposedApi: true,
    logLevel: 'off',
    windowOptions: { pushTitle: true, popTitle: true },
  });
  terminal.loadAddon(new unicode11.Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  limitXtermWork(terminal);
  const core = coreOf(terminal);
  for (const command of [0, 2]) {
    terminal.parser.registerOscHandler(command, (title) => {
      core._inputHandler._windowTitle = title.slice(0, MAX_TITLE_LENGTH);
      return true;
    });
  }
  // Ignore icon names, colours and links. Each could consume unbounded memory or time.
  for (const command of [1, 4, 8, 10, 11, 12, 104]) {
    terminal.parser.registerOscHandler(command, () => true);
  }
  return { terminal, core };
}
