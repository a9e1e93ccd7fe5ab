// `npm run docs`: writes the generated pages and charts.
import { writeFileSync } from 'node:fs';
import { generatedPages } from './pages.js';

for (const [path, text] of await generatedPages()) writeFileSync(path, text);
