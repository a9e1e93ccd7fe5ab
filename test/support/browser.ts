// Launches Debian's Chromium, headless.
import { chromium } from 'playwright-core';
import { findProgram } from '../../src/system/find-program.js';

/**
 * The headless shell is Chromium without its own interface, and opens a page for half the CPU time.
 * `whole` asks for the whole browser, as people run it.
 */
export function launchBrowser({ whole = false } = {}) {
  const find = (name) => findProgram(name, process.env.PATH);
  return chromium.launch({
    executablePath: (!whole && find('chromium-headless-shell')) || find('chromium'),
    args: ['--disable-quic'],
  });
}
