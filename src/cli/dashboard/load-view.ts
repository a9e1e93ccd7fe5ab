// Built as a CommonJS file of its own, because a precompiled script can't use `import()`, and Ink can
// only be loaded that way.
import { pathToFileURL } from 'node:url';
import { shippedFile } from '../../system/installation.js';
import type { DrawFrame } from './view/frame.js';

export function loadView(): Promise<{ drawFrame: DrawFrame }> {
  return import(pathToFileURL(shippedFile('dashboard.js')).href);
}
