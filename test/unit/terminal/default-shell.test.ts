import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { defaultShell } from '../../../src/terminal/shell/default-shell.js';
import { inDirectory } from '../../support/directories.js';

/** Returns `directory`, which then holds an executable with this name and content. */
function install(directory, name, content) {
  mkdirSync(directory);
  writeFileSync(`${directory}/${name}`, content, { mode: 0o755 });
  return directory;
}

const chosenFrom = (...directories) =>
  defaultShell((name, accepts) => findProgram(name, directories.join(':'), '/', accepts));

it('chooses the first bash that is new enough, else zsh, else the old bash', () =>
  inDirectory((root) => {
    const [old, older, recent] = ['4.3', '3.2', '4.4'].map((version) =>
      install(`${root}/${version}`, 'bash', `\0@(#)Bash version ${version}.12(1) release GNU\0`),
    );
    const zsh = install(`${root}/zsh`, 'zsh', '');
    expect(chosenFrom(zsh, old, recent)).toBe(`${recent}/bash`);
    expect(chosenFrom(older, old, zsh)).toBe(`${zsh}/zsh`);
    expect(chosenFrom(older, old)).toBe(`${older}/bash`);
    expect(chosenFrom(zsh)).toBeUndefined();
  }));

it("does not run the bash that it finds on the caller's PATH", () =>
  inDirectory((root) => {
    const directory = install(`${root}/bin`, 'bash', `#!/bin/sh\n: >${root}/ran\n`);
    expect(chosenFrom(directory)).toBe(`${directory}/bash`);
    expect(existsSync(`${root}/ran`)).toBe(false);
  }));
