// Opens the web console for a benchmark, and prints the logs that it shows.
import { launchBrowser } from '../test/support/browser.js';

/** Prints `count` numbered lines in colour. The line that has "needle" is 90% of the way through. */
export async function printLog(client, count) {
  const program = `BEGIN { for (n = 1; n <= ${count}; n++)
    printf "\\033[32mok\\033[0m %d GET /api/orders %s\\n", n, n == ${count * 0.9} ? "needle" : "200" }`;
  const session = await client.start({ argv: ['awk', program] });
  await session.wait({ kind: 'exit' }, { timeoutMs: Infinity });
  return { id: session.id, count };
}

/** Calls `use` with a page that has listed every session, and a function that opens a view anew. */
export async function withConsole({ client, gatewayUrl }, use) {
  const { token } = await client.call('token.create', { owner: client.owner, oneTime: true });
  const browser = await launchBrowser({ whole: true });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
    await page.goto(`${gatewayUrl}/#code=${token}`);
    await page.locator('.list-bar input:enabled').waitFor();
    await use(page, async (path, ready) => {
      await page.goto(`${gatewayUrl}/#/sessions/none`);
      await page.getByText('no such session').waitFor();
      await page.goto(`${gatewayUrl}/#${path}`);
      await page.locator(ready).first().waitFor();
    });
  } finally {
    await browser.close();
  }
}
