// Tests which files can go with a prompt.
import { expect, it } from 'vitest';
import {
  contentOf,
  pastedFiles,
  whyNotAttachable,
} from '../../../src/console/agents/attachments.js';

const limits = { maxPromptBytes: 1024, capabilities: { imageAttachments: true } };
const text = (size) => ({ name: 'a.txt', size });
const image = (size) => ({ name: 'a.png', size, imageType: 'image/png' });

it("holds files to the node's limit, alone and together", () => {
  expect(whyNotAttachable(text(1024), [], limits)).toBeUndefined();
  expect(whyNotAttachable(text(1025), [], limits)).toContain('larger than the 1 KiB');
  expect(whyNotAttachable(text(25), [image(1000)], limits)).toContain('can total 1 KiB');
  expect(whyNotAttachable(text(0), Array(31).fill(text(0)), limits)).toBeUndefined();
  expect(whyNotAttachable(text(0), Array(32).fill(text(0)), limits)).toContain('32 files');
});

it('refuses an empty image, and any image for an agent that takes none', () => {
  expect(whyNotAttachable(image(0), [], limits)).toBe('is empty.');
  const textOnly = { capabilities: { imageAttachments: false } };
  expect(whyNotAttachable(image(1), [], textOnly)).toContain('accepts images');
});

it('takes Unicode text and images, and explains anything else', async () => {
  const read = (bytes, type) => contentOf(new File([Buffer.from(bytes)], 'a', { type }));
  expect(await read('né')).toBeInstanceOf(Blob);
  expect(await (await read(Buffer.from('\ufeffné\r\n', 'utf16le'))).text()).toBe('né\r\n');
  expect(await read([255], 'image/webp')).toBeInstanceOf(Blob);
  for (const bytes of [[255], [65, 0]]) expect(await read(bytes)).toContain('neither Unicode text');
  expect(await contentOf({ arrayBuffer: () => Promise.reject() })).toContain('could not be read');
});

it.each([
  ['cells of a spreadsheet', { 'text/html': '<table>', 'text/plain': '1\t2' }, []],
  ['an image from a page', { 'text/html': '<img>', 'text/plain': 'https://a.test/b' }, ['file']],
  ['an image with no text', { 'text/html': '<img>' }, ['file']],
  ['a file with its name', { 'text/plain': 'a.png' }, ['file']],
])('attaches only what was meant by a paste of %s', (_, data, files) => {
  const getData = (type) => data[type] ?? '';
  expect(pastedFiles({ types: Object.keys(data), getData, files: ['file'] })).toEqual(files);
});
