// Builds the executable, and the script and V8 code cache that run every command except the services.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';

/** Modules imported only by the commands that `src/cli/launch.ts` lists as services. */
const SERVICE_CODE = [
  '*/run-services.js',
  '*/run-supervisor.js',
  '*/gateway/gateway.js',
  '*/mcp/server.js',
];

export async function buildCommand(common) {
  const script = {
    ...common,
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.url': '__url' },
  };
  const [command] = await Promise.all([
    build({
      ...script,
      entryPoints: { command: 'src/cli/main.ts' },
      external: [...common.external, ...SERVICE_CODE],
      // A cached script can't use `import()`.
      supported: { 'dynamic-import': false },
      // The script is read as Latin-1 for speed, so comments, which may not be ASCII, are stripped.
      minifyWhitespace: true,
      legalComments: 'none',
      lineLimit: 200,
      banner: { js: "(function (require, __url) { 'use strict';" },
      footer: { js: '})' },
    }),
    build({
      ...script,
      entryPoints: { holdfast: 'src/cli/launch.ts' },
      banner: {
        js: "#!/usr/bin/env node\nconst __url = require('node:url').pathToFileURL(__filename).href;",
      },
    }),
  ]);
  if (readFileSync('dist/command.cjs').some((byte) => byte > 0x7f))
    throw new Error('dist/command.cjs is not ASCII');
  chmodSync('dist/holdfast.cjs', 0o755);
  // The builder's settings and V8 flags must not leak into the command that warms the cache.
  const env = { HOME: resolve('dist') };
  execFileSync(process.execPath, ['scripts/cache-command.js'], { env, stdio: 'inherit' });
  return command;
}
