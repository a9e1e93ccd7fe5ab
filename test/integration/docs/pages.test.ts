// Checks the manual's text against the code: generated pages, links, commands, flags and settings.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { generatedPages } from '../../../scripts/docs/pages.js';
import { COMMANDS } from '../../../src/cli/command-table.js';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { CLI, ROOT } from '../../support/scratch.js';
import { codeBlocks, PAGES, readPage, readProse } from './manual.js';

const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);

describe('the generated pages', () => {
  it('are up to date', async () => {
    for (const [page, text] of await generatedPages())
      expect(readPage(page), 'Run "npm run docs"').toBe(text);
  });
});

describe('links', () => {
  /** The anchors that GitHub gives a page's headings. */
  const anchorsOf = (page) =>
    captures(readProse(page), /^#+ (.*)/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

  const linksOf = (page) =>
    captures(readProse(page), /\]\((?!https?:)([^)]+)\)/g).map((link) => {
      const [file, anchor] = link.split('#');
      return { link, anchor, path: file ? join(dirname(page), file) : page };
    });

  it.each(PAGES)('point to files and headings that exist: %s', (page) => {
    const broken = linksOf(page).filter(
      ({ path, anchor }) =>
        !existsSync(ROOT + path) || (anchor && !anchorsOf(path).includes(anchor)),
    );
    expect(broken.map(({ link }) => link)).toEqual([]);
  });

  it('in the index reach every guide and reference page', () => {
    const linked = ['docs/README.md', ...linksOf('docs/README.md').map(({ path }) => path)];
    const pages = PAGES.filter((page) => /^docs\/(guides\/)?[^/]+$/.test(page));
    expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
  });
});

describe('commands and flags', () => {
  const flagsIn = (text) => captures(text, /(?<![\w-])(--?[a-z][a-z-]*)/gi);
  const help = execFileSync(process.execPath, [CLI, '--help'], { encoding: 'utf8' });
  const commonFlags = captures(help, /^ +(?:-\w, )?(--[a-z-]+)/gm);

  const commands = COMMANDS.map(({ usage, configure }) => {
    const parser = new Command();
    configure?.(parser);
    const ownFlags = parser.options.flatMap(({ flags }) => flagsIn(flags));
    return { name: usage.replace(/ [<[].*/, ''), flags: [...ownFlags, ...commonFlags] };
  });

  /** Flags of npm and of the agents' programs, which some pages mention on their own. */
  const OTHER_PROGRAMS_FLAGS = [
    '--install-links',
    '--allow-all',
    '--bare',
    '--pure',
    '--safe-mode',
    '--yolo',
  ];

  const inlineCode = (page) => captures(readProse(page), /`([^`\n]+)`/g);

  /** The arguments of each `holdfast` command on a page, without quoted text or a program to run. */
  function invocationsIn(page) {
    const lines = codeBlocks(page, 'sh', 'bash').flatMap(({ source }) => source.split('\n'));
    // Tables shorten `holdfast agent run` to `agent run`.
    const spans = inlineCode(page).map((span) => span.replace(/^agent [a-z]/, 'holdfast $&'));
    return [...lines, ...spans]
      .map((line) => line.replace(/'[^']*'|"[^"]*"/g, 'TEXT').replace(/ #.*/, ''))
      .flatMap((line) => captures(line, /(?:^|[|&;(] *|=\S+ )holdfast ([a-z][^|&;)]*)/g))
      .map((args) => args.replace(/ -- .*/, '').trim());
  }

  function isValid(args) {
    const command = commands.find(({ name }) => `${args} `.startsWith(`${name} `));
    // A group, such as `holdfast agent`, can be named without a subcommand.
    if (!command) return commands.some(({ name }) => name.startsWith(`${args} `));
    return flagsIn(args).every((flag) => command.flags.includes(flag));
  }

  it.each(PAGES)('are used as the CLI defines them: %s', (page) => {
    expect(invocationsIn(page).filter((args) => !isValid(args))).toEqual([]);
  });

  it('exist when a page for users mentions them without a command', () => {
    const known = [...commands.flatMap(({ flags }) => flags), ...OTHER_PROGRAMS_FLAGS];
    // These pages are about other programs' flags: the agents' and the development tools'.
    const skipped = /CONTRIBUTING|architecture|internals|agent-support/;
    const mentioned = PAGES.filter((page) => !skipped.test(page))
      .flatMap(inlineCode)
      .flatMap((span) => captures(span, /^(--[a-z-]+)/g));
    expect(mentioned.filter((flag) => !known.includes(flag))).toEqual([]);
  });

  it('are all listed in the command line reference', () => {
    for (const { name } of commands)
      expect(readPage('docs/cli.md')).toContain(`\`${name.split(' ')[0]}\``);
  });
});

describe('example config files', () => {
  const parse = ({ source }) => parseConfigFile(Buffer.from(source), 'config.yaml');

  it('are valid', () => {
    for (const block of PAGES.flatMap((page) => codeBlocks(page, 'yaml')))
      expect(() => parse(block), block.source).not.toThrow();
    expect(parse(codeBlocks('docs/settings.md', 'yaml')[0])).toMatchObject({
      'limits.sessionOutput': 2 ** 30,
    });
  });
});
