// Identifies the version of a file or directory without reading it.
import type { BigIntStats } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hashOf } from '../system/hash.js';

/** The kernel's timestamps advance in ticks of up to 10 ms. */
const TICK_MS = 20;

/**
 * Read the content after this resolves. A second write within one tick leaves the timestamps as
 * they were, so this waits for the tick of a recent write to pass.
 */
export async function revisionOf(stats: BigIntStats): Promise<string> {
  const { dev, ino, size, mtimeNs, ctimeNs, ctimeMs } = stats;
  if (Math.abs(Date.now() - Number(ctimeMs)) < TICK_MS) await sleep(TICK_MS);
  return hashOf(`${dev} ${ino} ${size} ${mtimeNs} ${ctimeNs}`);
}
