// Launches Debian's Chromium, headless.
import { chromium } from 'playwright-core';
import { findProgram } from '../../src/system/find-program.js';

export function launchBrowser() {
  return chromium.launch({
    executablePath: findProgram('chromium', process.env.PATH),
    args: ['--disable-quic'],
  });
}
