// Every generated page and chart, by its path.
import { format, resolveConfig } from 'prettier';
import { charts } from './charts.js';
import { protocolPage } from './protocol-page.js';
import { settingsPage } from './settings-page.js';
import { statechartsPage } from './statecharts-page.js';
import { supportPage } from './support-page.js';

const NOTICE = '<!-- Made from the code by `npm run docs`. Edit the code, not this page. -->';

export async function generatedPages(): Promise<[path: string, text: string][]> {
  const pages = {
    'agent-support': supportPage(),
    protocol: protocolPage(),
    settings: settingsPage(),
    statecharts: statechartsPage(),
  };
  const options = await resolveConfig('README.md');
  const formatted = await Promise.all(
    Object.entries(pages).map(async ([name, text]): Promise<[string, string]> => [
      `docs/${name}.md`,
      await format(`${NOTICE}\n\n${text}`, { ...options, parser: 'markdown' }),
    ]),
  );
  return [...formatted, ...charts()];
}
