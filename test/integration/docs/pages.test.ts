import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { generatedPages } from '../../../scripts/docs/pages.js';
import { COMMANDS } from '../../../src/cli/command-table.js';
import { parseConfigFile } from '../../../src/config/config-file.js';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { CLI, ROOT } from '../../support/scratch.js';
import { agentsSetting, SCRIPTED } from '../../support/scripted.js';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  ...readdirSync(`${ROOT}docs`)
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(ROOT + page, 'utf8');
const blocksOf = (page, languages) => [
  ...textOf(page).matchAll(new RegExp(`^\`\`\`(${languages})\\n([^]*?)^\`\`\``, 'gm')),
];

describe('the docs', () => {
  it('have generated pages that are current', async () => {
    for (const [page, text] of await generatedPages())
      expect(textOf(page), 'Run "npm run docs"').toBe(text);
  });

  it.each(PAGES)('link only to files that exist: %s', (page) => {
    const targets = [...textOf(page).matchAll(/\]\((?!https:|#)([^)#]+)/g)].map(
      ([, target]) => target,
    );
    expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
  });

  it('name every command, and show config files that are valid', () => {
    for (const { usage } of COMMANDS)
      expect(textOf('docs/cli.md')).toContain(`\`${usage.split(' ')[0]}\``);
    for (const [, , yaml] of PAGES.flatMap((page) => blocksOf(page, 'yaml')))
      parseConfigFile(Buffer.from(yaml), 'config.yaml');
    const [[, , yaml]] = blocksOf('docs/settings.md', 'yaml');
    expect(parseConfigFile(Buffer.from(yaml), 'config.yaml')).toMatchObject({
      'limits.sessionOutput': 2 ** 30,
    });
  });
});

describeWith(['gzip', 'rev', 'curl', 'bwrap'], 'the examples', () => {
  it.each(PAGES.filter((page) => blocksOf(page, 'sh|js').length > 0))(
    'of %s print what they say',
    async (page) => {
      const scratch = ownScratch();
      for (const directory of ['bin', 'node_modules']) mkdirSync(scratch.path(directory));
      symlinkSync(CLI, scratch.path('bin/holdfast'));
      symlinkSync(ROOT, scratch.path('node_modules/holdfast'));
      for (const name of ['nats', 'ws', '@modelcontextprotocol', '@openclaw']) {
        symlinkSync(`${ROOT}node_modules/${name}`, scratch.path('node_modules', name));
      }
      const options = {
        cwd: scratch.user,
        env: {
          ...scratch.env,
          SHELL: '/bin/sh',
          HOLDFAST_AGENTS: agentsSetting({
            qwen: { command: process.execPath, args: [SCRIPTED], skillsVariable: 'SKILLS' },
          }),
          PATH: `${scratch.path('bin')}:${process.env.PATH}`,
        },
      };
      for (const [, language, source] of blocksOf(page, 'sh|js')) {
        writeFileSync(scratch.path('example.mjs'), source);
        const [program, ...args] =
          language === 'sh'
            ? ['sh', '-c', source]
            : [process.execPath, scratch.path('example.mjs')];
        const { status, stdout, stderr } = await runProgram(program, args, options);
        expect([status, stderr.replace(/.*services are stopped.*\n/, '')]).toEqual([0, '']);
        const promised = [...source.matchAll(/prints: (.*)/g)].map(([, text]) => text);
        expect(promised.length).toBeGreaterThan(0);
        for (const text of promised) expect(stdout).toContain(text);
      }
    },
  );
});
