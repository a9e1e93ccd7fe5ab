// Tests the ESLint rules that restrict imports between layers.
import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { describe, expect, it } from 'vitest';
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
    ['src/session/x.ts', "import '../keeper/pty.js';", true],
  ])('in %s, reject %s: %s', async (filePath, source, rejected) => {
    const [{ messages }] = await eslint.lintText(source, { filePath });
    expect(messages.map(({ ruleId }) => ruleId?.startsWith('no-restricted'))).toEqual(
      rejected ? [true] : [],
    );
  });
});
