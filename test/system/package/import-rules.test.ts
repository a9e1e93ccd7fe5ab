// Tests the ESLint rules that restrict imports between layers.
import { writeFileSync } from 'node:fs';
import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { describe, expect, it } from 'vitest';
import { inDirectory } from '../../support/directories.js';
import { runProgram } from '../../support/fixtures.js';
import { ROOT } from '../../support/scratch.js';

const eslint = new ESLint({ cwd: ROOT, overrideConfig: typescript.configs.disableTypeChecked });

describe('the import rules', () => {
  it.each([
    ['src/protocol/x.ts', "import '../system/files.js';", true],
    ['machines/x.ts', "import '../src/store/journal.js';", true],
    ['machines/x.ts', "import 'node:fs';", true],
    ['src/keeper/x.ts', "import '../store/journal.js';", true],
    ['src/keeper/x.ts', "import '../store/log-writer.js';", false],
    ['src/cli/commands/x.ts', "await import('../../session/session.js');", true],
    ['src/cli/commands/x.ts', "import '../../client/connect.js';", false],
    ['src/session/x.ts', "import 'nats';", true],
    ['src/session/x.ts', "import '../keeper/daemon/keeper.js';", true],
  ])('in %s, reject %s: %s', async (filePath, source, rejected) => {
    const [{ messages }] = await eslint.lintText(source, { filePath });
    expect(messages.map(({ ruleId }) => ruleId?.startsWith('no-restricted'))).toEqual(
      rejected ? [true] : [],
    );
  });
});

it('the check for cycles fails on a cycle of type imports', () =>
  inDirectory(async (cwd) => {
    const args = ['--config', `${ROOT}.dependency-cruiser.js`, '.'];
    const check = () => runProgram(`${ROOT}node_modules/.bin/depcruise`, args, { cwd });
    writeFileSync(`${cwd}/a.ts`, "import type { B } from './b.js'; export type A = B[];");
    writeFileSync(`${cwd}/b.ts`, 'export type B = string;');
    expect(await check()).toMatchObject({ status: 0 });
    writeFileSync(`${cwd}/b.ts`, "import type { A } from './a.js'; export type B = { a: A };");
    expect(await check()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('no-circular'),
    });
  }));
