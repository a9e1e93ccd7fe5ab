// The examples in the README and the reference pages run, and print what the page says.
import { describeWith } from '../../support/needs.js';
import { GUIDES, PAGES } from './manual.js';
import { runnableBlocks, testExamples } from './run-examples.js';

describeWith(['bash', 'bwrap', 'curl', 'git', 'gzip'], 'the reference examples work', () =>
  testExamples(PAGES.filter((page) => !GUIDES.includes(page) && runnableBlocks(page).length > 0)),
);
