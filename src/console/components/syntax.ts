// Splits source code into coloured tokens.
//
// The CSP allows no worker, so this runs on the page's thread, where a grammar's regular expressions
// can't be interrupted. Their time is quadratic at worst, so costly text is left plain.
import { common, createLowlight } from 'lowlight';

export interface Token {
  text: string;
  className?: string;
}

const MAX_LENGTH = 32 << 10;

/** A longer line is minified code or data. */
const MAX_LINE_LENGTH = 1000;

/** The C family's grammars are quadratic in each run of words. This is the sum of their squares. */
const MAX_RUN_COST = 2000 ** 2;

/** A grammar that takes this long despite those limits is not used again until a reload. */
const TOO_SLOW_MS = 2000;

/** Extensions and file names that the grammars don't know as their own. */
const ALIASES = {
  bash: ['bashrc', 'zshrc', 'profile', 'envrc', 'ksh'],
  ini: ['cfg', 'conf', 'editorconfig', 'env', 'gitconfig', 'npmrc', 'properties', 'service'],
  json: ['json5', 'jsonl', 'ipynb', 'webmanifest'],
  makefile: ['gnumakefile'],
  markdown: ['mdx'],
  python: ['pyi', 'bzl'],
  ruby: ['gemfile', 'rakefile'],
  xml: ['htm', 'vue', 'svelte', 'csproj'],
};

const lowlight = createLowlight(common);
lowlight.registerAlias(ALIASES);

const tooSlow = new Set<string>();

type SyntaxNode = ReturnType<typeof lowlight.highlight>['children'][number];

/** The language of a file, from its extension, its name or its `#!` line. */
export function languageOf(path: string, firstLine = ''): string | undefined {
  const extension = path.slice(Math.max(path.lastIndexOf('.'), path.lastIndexOf('/')) + 1);
  const program = /^#!.*\b(node|python|ruby|perl|bash|zsh|sh)[\d.]*\b/.exec(
    firstLine.slice(0, 200),
  )?.[1];
  return [extension.toLowerCase(), program === 'node' ? 'js' : program].find(
    (name) => name && lowlight.registered(name),
  );
}

function isCheapToColor(text: string): boolean {
  if (text.length > MAX_LENGTH) return false;
  const runs = text.match(/[\w\s]{64,}/g) ?? [];
  return runs.reduce((sum: number, { length }) => sum + length ** 2, 0) <= MAX_RUN_COST;
}

/** A token takes the class of its innermost scope. */
function appendTokens(nodes: SyntaxNode[], lines: Token[][], className?: string): void {
  for (const node of nodes) {
    if (node.type === 'element')
      appendTokens(node.children, lines, [node.properties.className].flat().join(' '));
    if (node.type !== 'text') continue;
    for (const [at, text] of node.value.split('\n').entries()) {
      if (at > 0) lines.push([]);
      if (text) lines.at(-1)?.push({ text, className });
    }
  }
}

/** Returns each line's tokens, which always spell that line, or `undefined` for a plain line. */
export function colorLines(lines: string[], language: string): (Token[] | undefined)[] {
  const text = lines.map((line) => (line.length > MAX_LINE_LENGTH ? '' : line)).join('\n');
  if (tooSlow.has(language) || !lowlight.registered(language) || !isCheapToColor(text)) return [];
  const startedAt = performance.now();
  const colored: Token[][] = [[]];
  try {
    appendTokens(lowlight.highlight(language, text).children, colored);
  } catch {
    // The grammar failed, or the text nests too deeply. It is still shown, without colours.
    return [];
  }
  if (performance.now() - startedAt > TOO_SLOW_MS) tooSlow.add(language);
  // A person may approve this text, so a grammar must not be able to drop any of it.
  return colored.map((tokens, at) =>
    tokens.map((token) => token.text).join('') === lines[at] ? tokens : undefined,
  );
}
