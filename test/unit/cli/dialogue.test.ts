import { describe, expect, it } from 'vitest';
import { detailsOf } from '../../../src/cli/conversation/action-details.js';
import { dialogueFor } from '../../../src/cli/conversation/dialogue.js';

const options = (...ids) => ids.map((id) => ({ id, label: id }));
const approval = { options: options('allow', 'deny', 'always'), rules: ['Bash(ls)'] };
const choices = (...labels) => labels.map((label) => ({ value: `${label}!`, label }));

/** Returns the response, or the current prompt if the dialogue has not finished. */
function typing(action, lines, incomplete = false) {
  const dialogue = dialogueFor(action, incomplete);
  return lines.reduce((_, line) => dialogue.next(line), dialogue.next()).value;
}

function answering(question, ...lines) {
  const questions = [{ id: 'q', text: 'Which?', required: true, ...question }];
  return typing({ type: 'question', options: options('allow', 'deny'), questions }, lines);
}

describe('an approval', () => {
  it.each([
    ['Y', { optionId: 'allow' }],
    ['always', { optionId: 'always' }],
    ['no', { optionId: 'deny' }],
    ['No, use git mv', { optionId: 'deny', message: 'use git mv' }],
  ])('accepts %j', (line, reply) => expect(typing(approval, [line])).toEqual(reply));

  it.each(['', 'yes but not now', 'all', 'never'])('asks again after %j', (line) =>
    expect(typing(approval, [line])).toEqual({ above: [], text: 'Allow it? [y/a/n] ' }),
  );

  it("accepts only the offered options, and can't allow an action that was not fully shown", () => {
    expect(typing({ options: options('allow', 'deny') }, ['a']).text).toBe('Allow it? [y/n] ');
    expect(typing({ options: options('deny') }, ['y']).text).toBe('It can only be denied. [n] ');
    expect(typing(approval, ['y', 'a'], true).text).toMatch(/^Not all of it can be shown.*\[n\] $/);
  });
});

describe('a question', () => {
  const colours = choices('Red', 'Green', 'Black, or grey');

  it.each([
    [{ type: 'choice', choices: colours }, '2', 'Green!'],
    [{ type: 'choice', choices: colours }, 'red', 'Red!'],
    [{ type: 'choice', choices: colours, freeText: true }, 'Teal, please', 'Teal, please'],
    [{ type: 'choice', choices: choices('2', '4', '8') }, '2', '2!'],
    [{ type: 'choices', choices: colours }, '3 1 1', ['Black, or grey!', 'Red!']],
    [{ type: 'choices', choices: colours }, 'Black, or grey', ['Black, or grey!']],
    [{ type: 'choices', choices: colours, freeText: true }, '1, sky blue', ['Red!', 'sky blue']],
    [{ type: 'number' }, '0', 0],
    [{ type: 'boolean' }, 'n', false],
    [{ type: 'text' }, 'no', 'no'],
  ])('%j accepts %j', (question, line, answer) =>
    expect(answering(question, line)).toEqual({ optionId: 'allow', answers: { q: answer } }),
  );

  it.each([
    [{ type: 'choice', choices: colours }, '4', '"4" is not one of the choices.'],
    [{ type: 'number' }, 'Infinity', '"Infinity" is not a number.'],
    [{ type: 'boolean' }, 'maybe', 'Answer yes or no.'],
    [{ type: 'text' }, '', 'This question needs an answer.'],
  ])('%j rejects %j', (question, line, problem) =>
    expect(answering(question, line).above).toEqual([problem]),
  );

  it('is skipped if it is optional, or declined', () => {
    expect(answering({ type: 'text', required: false }, '').answers).toEqual({});
    expect(answering({ type: 'text' }, '/decline ask Bo')).toEqual({
      optionId: 'deny',
      message: 'ask Bo',
    });
  });
});

describe("an action's details", () => {
  const plain = (_, text) => text;
  const inputOf = (input) => ({ text: JSON.stringify(input), truncated: false });

  it("keep a tool's field names, and mark the continuation lines of a value", async () => {
    const inputPreview = inputOf({ source: 'a', destination: 'b', why: 'x\npath: c' });
    const action = { toolName: 'move', paths: ['a', 'b'], inputPreview };
    expect((await detailsOf({}, action, plain)).lines).toEqual([
      'source: a',
      'destination: b',
      'why: x',
      '| path: c',
    ]);
  });

  it('are incomplete when the rest of a diff is no longer kept', async () => {
    const call = async () => ({ data: Buffer.alloc(0), range: { end: 0 }, byteLength: 0 });
    const action = { inputPreview: inputOf({}), diff: { text: '+a', truncated: true } };
    expect(await detailsOf({ call }, action, plain)).toEqual({
      lines: ['+a… [the rest is missing: It is no longer kept.]'],
      incomplete: true,
    });
  });
});
