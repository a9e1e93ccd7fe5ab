// The file in which a node stores its key bindings.
import { appendFileSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { BindingLog } from '../../../src/store/binding-log.js';
import { Layout } from '../../../src/store/layout.js';
import { newId } from '../../../src/system/new-id.js';
import { inDirectory } from '../../support/directories.js';

it("the log is bounded, and one session's flood of writes evicts no other session's key", () =>
  inDirectory((home) => {
    const layout = new Layout(home);
    const [quiet, busy] = [newId('term'), newId('term')];
    const log = new BindingLog(layout);
    log.add('close', quiet);
    // Just enough lines for one compaction. Without it they would take 2 MB.
    for (let count = 0; count < 33_000; count++) log.add(`write${count}`, busy);
    const reread = new BindingLog(layout);
    const found = ['close', 'write0', 'write32999'].map((hash) => reread.get(hash));
    expect(found).toEqual([quiet, undefined, busy]);
    expect(statSync(`${home}/key-bindings`).size).toBeLessThan(1 << 20);
  }));

it('a torn line loses no other binding', () =>
  inDirectory((home) => {
    const layout = new Layout(home);
    const id = newId('term');
    new BindingLog(layout).add('before', id);
    appendFileSync(`${home}/key-bindings`, `\ntorn ${id} 17`);
    new BindingLog(layout).add('after', id);
    expect([...new BindingLog(layout).hashes]).toEqual(['before', 'after']);
  }));
