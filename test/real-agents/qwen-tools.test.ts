import { testTools } from './tools-suite.js';

testTools('qwen');
