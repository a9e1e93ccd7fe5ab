import { testAgent } from './suites/all.js';

testAgent('gemini');
