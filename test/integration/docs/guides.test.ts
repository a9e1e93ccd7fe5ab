// Every guide has commands that run, and they print what the guide says.
import { describeWith } from '../../support/needs.js';
import { GUIDES } from './manual.js';
import { testExamples } from './run-examples.js';

describeWith(['bash', 'curl', 'git', 'rev'], "the guides' examples work", () =>
  testExamples(GUIDES),
);
