// Tells the echo filter which text is about to be echoed, so that waits do not match typed input.
import { LineRenderer } from '../../vt/text/line-renderer.js';
import type { ReadableLog } from '../output/output-page.js';
import type { SessionOutput } from '../output/session-output.js';
import type { LineDiscipline } from './line-discipline.js';

const CR = 0x0d;

const PROMPT_WINDOW_BYTES = 512;
const PROMPT = /[$#%>:?)\u276f](?: |$)/;

/** Whether the unfinished last line looks like a prompt, such as a REPL's. */
function endsWithPrompt(log: ReadableLog): boolean {
  const { data } = log.read(Math.max(0, log.end - PROMPT_WINDOW_BYTES), PROMPT_WINDOW_BYTES);
  return data.at(-1) !== CR && PROMPT.test(new LineRenderer().push(data).partial);
}

/** Returns true if the text is certain to be echoed, by the kernel or by a line editor. */
export function expectEcho(
  { scanner, echoes, logs }: Pick<SessionOutput, 'scanner' | 'echoes' | 'logs'>,
  text: string,
  discipline: LineDiscipline | undefined,
): boolean {
  const echo = discipline?.echo ?? false;
  // Line mode without echo is how a password is read.
  if (!scanner || (discipline?.lineMode && !echo)) return false;
  const { modes, cursor } = scanner;
  const atPrompt = !echo && (modes.bracketedPaste || endsWithPrompt(logs.stdout));
  echoes.expect({ text, cursor, modes: modes.list(), echo, atPrompt });
  return echo || (atPrompt && !modes.alternateScreen);
}
