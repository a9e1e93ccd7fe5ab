// The manual's Markdown pages, and the code blocks in them.
import { readdirSync, readFileSync } from 'node:fs';
import { ROOT } from '../../support/scratch.js';

/** Paths from the repository's root. */
export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  ...readdirSync(`${ROOT}docs`, { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`)
    .sort(),
];

export const GUIDES = PAGES.filter((page) => page.startsWith('docs/guides/'));

const FENCED_BLOCK = /^ *```(\w*)\n([^]*?)^ *```/gm;

export const readPage = (page) => readFileSync(ROOT + page, 'utf8');

/** The page without its code blocks. */
export const readProse = (page) => readPage(page).replace(FENCED_BLOCK, '');

export function codeBlocks(page, ...languages) {
  return [...readPage(page).matchAll(FENCED_BLOCK)]
    .map(([, language, source]) => ({ language, source }))
    .filter(({ language }) => languages.includes(language));
}
