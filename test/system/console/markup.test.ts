// Tests that the console renders program and agent output as text, never as HTML.
import { expect, it } from 'vitest';
import { agentsSetting, asked, script, shell } from '../../support/agents.js';
import { button, sees, sharedConsole, shows, tab } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { newRepository, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

const MARKUP = '<img id=planted src=x onerror=planted=1>';

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway);
  const showsAsText = async (page, selector) => {
    await sees(page.locator(selector), MARKUP);
    expect(
      await page.evaluate('[globalThis.planted, document.querySelectorAll("main img").length]'),
    ).toEqual([undefined, 0]);
  };

  it("shows markup in a terminal's title, labels, commands and output as text", async () => {
    const session = await stack.shell('bash', { title: MARKUP, labels: { note: MARKUP } });
    await session.exec(`printf '\\033]0;hijacked\\007'; read -p '${MARKUP}'`);
    const page = await open();
    for (const selector of ['.need h3', '.need pre', '.session-row'])
      await showsAsText(page, selector);
    await page.locator('.session-row a').click();
    await shows(page, MARKUP);
    for (const selector of ['h1', '.side .command']) await showsAsText(page, selector);
    expect(await page.title()).toBe(`(1) ${MARKUP} · Holdfast`);
    await tab(page, 'Search');
    await page.getByRole('searchbox').fill('planted');
    await page.keyboard.press('Enter');
    await showsAsText(page, 'mark');
    await tab(page, 'Details');
    await showsAsText(page, '.facts');
  });

  it("shows markup in an agent's Markdown, tools, files and diff as text, with no unsafe fetch or link", async () => {
    const markdown = [
      ...[
        MARKUP,
        '<script>planted=1</script>',
        '&lt;b&gt; &copy;',
        '[click](javascript:planted=1) [data](data:text/html,x) [login](/#token=x)',
      ],
      ...[
        '![pixel](http://127.0.0.1:9/pixel.png)',
        '[fine](https://example.com/)',
        `${'>'.repeat(8000)} deep`,
        `${'- '.repeat(8000)}list`,
        `${'*'.repeat(8000)}stars${'*'.repeat(8000)}`,
        `${'|a'.repeat(300)}|\n${'|-'.repeat(300)}|\n${'row\n'.repeat(1000)}`,
      ],
    ];
    const steps = [
      ...markdown.flatMap((say) => [{ say }, { think: '.' }]),
      { tool: 'read', unasked: true, title: MARKUP, output: MARKUP },
      shell(MARKUP),
    ];
    const agent = await (
      await newRepository(stack)
    ).agent({ worktree: {}, text: script(...steps) });
    await asked(agent);
    writeFiles(agent.facts.cwd, { [MARKUP]: MARKUP });
    const page = await open({ session: agent });
    await button(page, /^read/).click();
    for (const selector of ['.prompt', '.markdown', '.fold-line', '.tool-body', '.approval'])
      await showsAsText(page, selector);
    for (const text of ['<script>planted=1</script>', '<b> ©', 'deep'])
      await sees(page.locator('.markdown'), text);
    // These would take the parser seconds.
    expect(await page.locator('.markdown .verbatim').count()).toBe(4);
    expect(
      await page
        .locator('.markdown a')
        .evaluateAll((links) => links.map(({ href, rel }) => `${href} ${rel}`)),
    ).toEqual(['http://127.0.0.1:9/pixel.png noreferrer', 'https://example.com/ noreferrer']);
    await tab(page, 'Changes');
    for (const selector of ['.tree', '.diff']) await showsAsText(page, selector);
    await tab(page, 'Files');
    await page.getByRole('treeitem', { name: MARKUP }).click();
    await showsAsText(page, '.file-body');
  });

  it('has a CSP that also blocks markup, inline styles and other origins', async () => {
    const page = await open();
    await sees(page, 'Needs you');
    const breaches = await page.evaluate(async () => {
      const { document } = globalThis;
      const seen = new Set();
      const attempts = [
        () => (document.body.innerHTML = '<b>x</b>'),
        () => document.body.setAttribute('style', 'color: red'),
        () => (new globalThis.Image().src = 'data:image/gif,'),
        () => fetch('data:,x'),
      ];
      for (const attempt of attempts) {
        const breach = new Promise((resolve) =>
          document.addEventListener('securitypolicyviolation', resolve, { once: true }),
        );
        await (async () => attempt())().catch(() => {});
        seen.add((await breach).effectiveDirective);
      }
      return [...seen];
    });
    expect(breaches).toEqual([
      'require-trusted-types-for',
      'style-src-attr',
      'img-src',
      'connect-src',
    ]);
    page.faults = [];
    const policies = await Promise.all(
      [1, 2].map(async () => (await gateway.fetch('/')).headers.get('content-security-policy')),
    );
    expect(policies[0]).toMatch(
      /^default-src 'none'; script-src 'self';(?!.*unsafe).*frame-ancestors 'none'/,
    );
    expect(policies[0]).not.toBe(policies[1]);
  });
});
