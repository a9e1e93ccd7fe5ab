// `npm run docs`: writes the pages that are made from the code.
import { writeFileSync } from 'node:fs';
import { generatedPages } from './pages.js';

for (const [path, text] of await generatedPages()) writeFileSync(path, text);
