// Formats an agent's diffs and plans: escaped, and in colour where the terminal supports it.
import { styleText } from 'node:util';
import { printableText } from '../io/printable.js';

export type Paint = (style: Parameters<typeof styleText>[0], text: string) => string;

export function paintFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && stream.hasColors();
  return (style, text) => (coloured ? styleText(style, text, { validateStream: false }) : text);
}

export function linesOf(text: string): string[] {
  return printableText(text).replace(/\n$/, '').split('\n');
}

const DIFF_STYLES = new Map(Object.entries({ '+': 'green', '-': 'red', '@': 'cyan' } as const));

export function diffLines(diff: string, paint: Paint): string[] {
  return linesOf(diff).map((line) => {
    const style = DIFF_STYLES.get(line.charAt(0));
    return style ? paint(style, line) : line;
  });
}

/** Only adds colour and hides no markup, since the user may be about to approve this text. */
export function markdownLines(markdown: string, paint: Paint): string[] {
  let fenced = false;
  return linesOf(markdown).map((line) => {
    const isFence = /^\s*```/.test(line);
    if (isFence) fenced = !fenced;
    if (isFence || fenced) return paint('cyan', line);
    if (/^#{1,6} /.test(line)) return paint('bold', line);
    return line.replace(/`[^`]+`|\*\*[^*]+\*\*/g, (span) =>
      paint(span.startsWith('`') ? 'cyan' : 'bold', span),
    );
  });
}

/** A heading with indented lines under it. */
export function block(first: string, rest: string[]): string {
  return [first, ...rest].join('\n  ');
}
