// The console's wording of errors that have no cause which it knows, as from another version.
import { expect, it } from 'vitest';
import { wordingOf } from '../../../src/console/state/error-wording.js';

const ID = `wt_${'0'.repeat(32)}`;

it.each([
  [
    'not_found',
    'There is no token "x". token.list shows the tokens.',
    undefined,
    'That no longer exists.',
  ],
  ['not_found', `The workspace has no worktree "${ID}".`, undefined, 'That no longer exists.'],
  [
    'invalid_lifecycle',
    'terminal.write is not valid: it has exited.',
    {},
    "That can't be done now.",
  ],
  ['invalid_request', '"title": Too big', { param: 'title' }, 'The title is not valid.'],
  [
    'invalid_request',
    '"page": Too big',
    { param: 'page', cause: 'new' },
    'What you entered is not valid.',
  ],
])('hides a message that is meant for programs: %s %s', (code, message, details, words) => {
  expect(wordingOf({ code, message, details })[0]).toBe(words);
});

it("keeps a plain message, even if the person's own text in it looks like a method", () => {
  const message = '"my session.log" is in .git, where uploads are not allowed.';
  expect(wordingOf({ code: 'forbidden', message, details: { cause: 'constructor' } })).toEqual([
    message,
  ]);
});
