// Tests the order of a person's input, and how they learn that some of it was not sent.
import { HoldfastError } from 'holdfast/browser';
import { beforeEach, expect, it, vi } from 'vitest';
import { notices } from '../../../src/console/state/errors.js';
import { InputSender } from '../../../src/console/terminals/input-sender.js';

// That module needs a page. These tests have no outage.
vi.mock('../../../src/console/state/actions.js', () => ({ onOutage() {} }));

const CONFLICT = new HoldfastError('lease_conflict', 'Leased');

function newSender() {
  const [calls, unsent] = [[], []];
  const call = (_, { text }) =>
    new Promise((resolve, reject) => calls.push({ text, resolve, reject }));
  const sender = new InputSender({ call }, 'term_1', (message) => unsent.push(message));
  const sent = () => expect.poll(() => calls.map(({ text }) => text), { interval: 1 });
  return { sender, calls, sent, unsent };
}

const paste = (...texts) => texts.map((text) => ({ text, paste: true }));

beforeEach(() => notices.set([]));

it('sends no more of a paste after a piece fails, and then the key that waited for it', async () => {
  const { sender, calls, sent, unsent } = newSender();
  sender.send(...paste('a', 'b', 'c'));
  sender.send({ text: 'key' });
  calls[0].resolve();
  await sent().toEqual(['a', 'b']);
  calls[1].reject(CONFLICT);
  await sent().toEqual(['a', 'b', 'key']);
  expect(unsent).toEqual(['Only the first part of the paste was sent. Someone else has control.']);
  expect(notices.get()).toEqual([]);
});

it('goes on with a paste after the person has left, and shows a notice if it then fails', async () => {
  const { sender, calls, sent, unsent } = newSender();
  sender.send(...paste('a', 'b'));
  sender.end();
  calls[0].resolve();
  await sent().toEqual(['a', 'b']);
  calls[1].reject(CONFLICT);
  await expect
    .poll(notices.get, { interval: 1 })
    .toEqual(['Only the first part of the paste was sent. Someone else has control.']);
  expect(unsent).toEqual([]);
});
