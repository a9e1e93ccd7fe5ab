// The built-in rules for each agent's own interface. The first rule that applies decides.
//
// A conversation can quote anything, so no rule trusts words alone. An agent draws its prompt box below
// the conversation, and a dialog in place of that box. So each screen pattern reaches to the bottom of
// the screen (`\z`), and relies on the first column, where quoted text is never drawn.
import type { BuiltInId, TerminalAgentDefinition } from '../../config/terminal-agents.js';

/** Only indented lines follow. A shell's prompt, below the screen of an earlier launch, is not one. */
const FOOTER = '(?:\\n .*)*\\z';

const BRAILLE = '[⠀-⣿]';
const INFO_ARGS = ['--help', '-h', '--version', '-v'];

/** A prompt between two horizontal lines, as Claude Code and Qwen Code draw it. */
const RULED_PROMPT = '─.*\\n[❯>!*#].*\\n(?:  .*\\n)*─.*';

/** The lower edge of a dialog's frame. */
const FRAME_END = '^ *[╰└]─+[╯┘][ █]*\\z';

const CODEX_PROMPT = '(?:─+\\n)?[›!].*(?:\\n[ ─].*)*';
const GEMINI_PROMPT = '[─▄].*\\n(?:[ ▄].*\\n){0,4} [>!*] .*(?:\\n[ ▀─].*)*\\z';

/** The rest of OpenCode's dialog. A line that is indented further belongs to its sidebar. */
const OPENCODE_PANEL = '.*(?:\\n *┃.*|\\n {40}.*)*\\z';

export const BUILT_IN_AGENTS: Record<BuiltInId, TerminalAgentDefinition> = {
  claude: {
    programs: ['claude', '/@anthropic-ai/claude-code/'],
    batchArgs: [...INFO_ARGS, '-p', '--print', 'auth', 'install', 'mcp', 'plugin', 'update'],
    rules: [
      { state: 'blocked', screen: '(?i)\\besc\\s+to\\s+(?:cancel|close|exit)[^─]*\\z', lines: 2 },
      { state: 'working', title: `^(?:[◐◑◒◓]|${BRAILLE}) ` },
      { state: 'working', screen: `^${RULED_PROMPT}(?:\\n .*)* esc to inter.*${FOOTER}` },
      { state: 'working', screen: `^[·✢✳✶✻✽*] \\S+….*\\n(?: .*\\n)*${RULED_PROMPT}${FOOTER}` },
      { state: 'idle', screen: `^${RULED_PROMPT}${FOOTER}` },
      { state: 'idle', screen: '^ +Showing detailed transcript', lines: 3 },
      { state: 'blocked', screen: `^ {1,3}❯ \\S.*${FOOTER}` },
      { state: 'blocked', screen: '^ +(?:Press Enter|Paste code here|Syntax theme:)', lines: 3 },
    ],
  },
  codex: {
    programs: ['codex'],
    batchArgs: [...INFO_ARGS, '-V', 'exec', 'e', 'review', 'apply', 'login', 'mcp', 'app-server'],
    rules: [
      { state: 'blocked', title: '^\\[ . \\] Action Required' },
      {
        state: 'blocked',
        screen:
          '^  (?:Press (?:enter|esc)|enter (?:select|continue|confirm|to submit)|tab to add notes)[^›─]*\\z',
        lines: 4,
      },
      { state: 'starting', screen: `${BRAILLE}{3}.*\\n${CODEX_PROMPT}\\n  \\? for shortcuts\\z` },
      { state: 'working', title: `^${BRAILLE} ` },
      {
        state: 'working',
        screen: `^[•◦] .*\\(\\d.* • esc to inter.*\\n(?:  [└↳].*\\n)*${CODEX_PROMPT}\\z`,
      },
      { state: 'working', screen: '^  (?:← for agents · )?esc to interrupt', lines: 1 },
      { state: 'idle', screen: `^${CODEX_PROMPT}\\z` },
    ],
  },
  gemini: {
    programs: ['gemini', '/@google/gemini-cli/'],
    batchArgs: [...INFO_ARGS, '-p', '--prompt', '--acp', 'extensions', 'mcp'],
    rules: [
      { state: 'blocked', title: '^✋' },
      { state: 'blocked', screen: FRAME_END, lines: 1 },
      { state: 'working', title: '^[✦⏲]' },
      { state: 'working', screen: `^ ${BRAILLE} .*\\n(?: .*\\n){0,2}${GEMINI_PROMPT}` },
      { state: 'idle', screen: `^${GEMINI_PROMPT}` },
      // It sets its title before it can take a prompt.
      { state: 'starting' },
      { state: 'idle', title: '^◇' },
    ],
  },
  opencode: {
    programs: ['opencode', '.opencode'],
    batchArgs: [...INFO_ARGS, 'run', 'acp', 'serve', 'web', 'auth', 'mcp', 'export', 'upgrade'],
    rules: [
      {
        state: 'blocked',
        screen: `^(?: +┃.*\\n)* +┃ +(?:△ |Allow once|[⇆↑]|enter +(?:confirm|submit))${OPENCODE_PANEL}`,
      },
      { state: 'blocked', screen: '\\S {3,}esc\\b.*\\n(?:.*\\n)?.*  Search' },
      { state: 'blocked', screen: '(?:Select auth method|API key) {3,}esc\\b' },
      { state: 'working', screen: `^ +╹.*\\n +(?:[⬝■]{2}|.*esc .*interrupt).*${FOOTER}`, lines: 8 },
      { state: 'idle', screen: `^ +╹.*${FOOTER}`, lines: 12 },
    ],
  },
  qwen: {
    programs: ['qwen', '/@qwen-code/qwen-code/'],
    batchArgs: [...INFO_ARGS, '-p', '--prompt', '--acp', 'extensions', 'mcp', 'serve'],
    rules: [
      { state: 'blocked', title: '^✳' },
      { state: 'blocked', screen: `^  ${BRAILLE} Waiting for user[^─]*\\z`, lines: 2 },
      { state: 'starting', screen: `^  ${BRAILLE} Initializing`, lines: 1 },
      { state: 'blocked', screen: FRAME_END, lines: 1 },
      { state: 'working', title: '^◐' },
      { state: 'working', screen: `^  ${BRAILLE} .*\\n(?: .*\\n){0,2}${RULED_PROMPT}${FOOTER}` },
      { state: 'idle', screen: `^${RULED_PROMPT}${FOOTER}` },
    ],
  },
};
