// Draws the installed console's PNG icons from src/console/icon.svg. Run it after changing that file.
import { readFileSync } from 'node:fs';
import { launchBrowser } from '../test/support/browser.js';

/**
 * A system that cuts an icon to its own shape needs one that is filled to the corners. Android may
 * keep only a circle of 80% of the width, so `inset` shrinks the glyph.
 */
const ICONS = [
  { name: 'any-192', size: 192 },
  { name: 'any-512', size: 512 },
  { name: 'maskable-512', size: 512, filled: true, inset: 0.08 },
  { name: 'apple-touch', size: 180, filled: true },
];

const svg = readFileSync('src/console/icon.svg', 'utf8');
const colour = /<rect[^>]* fill="([^"]+)"/.exec(svg)?.[1];
const browser = await launchBrowser();
try {
  for (const { name, size, filled, inset = 0 } of ICONS) {
    const page = await browser.newPage({ viewport: { width: size, height: size } });
    const style = `margin: ${inset * size}px; display: grid; background: ${filled ? colour : 'none'}`;
    await page.setContent(`<!doctype html><body style="${style}">${svg}`);
    await page.screenshot({ path: `src/console/icons/${name}.png`, omitBackground: true });
  }
} finally {
  await browser.close();
}
