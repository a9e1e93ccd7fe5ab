import { testTools } from './tools-suite.js';

testTools('opencode');
