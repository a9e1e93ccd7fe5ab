// Drives an emulator directly, as a session's screen does.
import { pack, unpack } from '../../src/protocol/msgpack.js';
import { settledLength } from '../../src/vt/parser/escape-parser.js';
import { Emulator } from '../../src/vt/screen/emulator.js';
import { renderScreen } from '../../src/vt/screen/render.js';
import { restoreSnapshot, takeSnapshot } from '../../src/vt/screen/snapshot.js';

function feed(emulator, bytes) {
  for (let at = 0; at < bytes.length;) at += emulator.feed(bytes.subarray(at));
  return emulator;
}

export function emulate(size, bytes) {
  return feed(new Emulator(size), bytes);
}

/** Checkpoints the screen at byte `cut`, restores it, and feeds it the remaining bytes. */
export function throughCheckpoint(size, bytes, cut) {
  const cursor = settledLength(bytes.subarray(0, cut));
  const stored = Buffer.from(pack(takeSnapshot(emulate(size, bytes.subarray(0, cursor)))));
  return feed(restoreSnapshot(unpack(stored)), bytes.subarray(cursor));
}

export async function everyFormat(emulator) {
  const screens = [];
  for (const format of ['text', 'cells', 'ansi']) {
    screens.push(await renderScreen(emulator, { format, scrollback: 1000, maxBytes: Infinity }));
  }
  return screens;
}
