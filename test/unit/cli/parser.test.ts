import { describe, expect, it } from 'vitest';
import { COMMANDS } from '../../../src/cli/command-table.js';
import { buildParser } from '../../../src/cli/commands/common/parser.js';

function helpOf(words) {
  const command = words.reduce(
    (parent, word) => parent.commands.find((each) => each.name() === word),
    buildParser(words[0], {}),
  );
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help;
}

const NAMES = COMMANDS.map(({ usage }) => usage.replace(/ [<[].*/, ''));

describe('help', () => {
  it.each(NAMES)('of %s has --json and an example', (name) => {
    const [options, examples] = helpOf(name.split(' ')).split('Examples:');
    expect(options).toContain('--json');
    expect(examples).toContain(`holdfast ${name}`);
  });

  it('of the program lists every command', () => {
    const help = helpOf([]);
    for (const name of NAMES) expect(help).toMatch(new RegExp(`^  ${name.split(' ')[0]} `, 'm'));
  });
});
