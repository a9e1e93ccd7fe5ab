// Builds the executable and the precompiled scripts that it runs: one for short commands, one for
// the services and one for shards. `src/system/precompiled-script.ts` loads them.
import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { evaluate } from './build-plugins.js';

/** The module that each service imports, and that no short command does. */
const SERVICE_CODE = {
  up: 'local/run-services.js',
  supervisor: 'supervisor/run-supervisor.js',
  gateway: 'gateway/gateway.js',
  mcp: 'mcp/server.js',
};

/**
 * Options for a script that exports a loader for each of `modules`. Its code cache can then be made
 * without starting anything. esbuild also needs this: where a bundle imports zod both statically
 * and through `import()`, the static importer runs before zod is initialised.
 */
function withLoaders(script, modules) {
  const contents = Object.entries(modules)
    .map(([name, path]) => `export const ${name} = () => import('./${path}');`)
    .join('\n');
  const stdin = { contents, resolveDir: './src' };
  return { stdin, outdir: undefined, outfile: `dist/${script}.cjs` };
}

function writeCodeCache(script, cache, flag = '') {
  // The builder's settings and V8 flags must not leak into the process that warms the cache.
  const env = { HOME: resolve('dist') };
  const args = ['scripts/write-code-cache.js', script, cache, flag];
  return promisify(execFile)(process.execPath, args, { env });
}

/** Building the protocol's schemas would slow every short command down. */
function requireNoEagerZod({ metafile }, entryPoint) {
  const importers = new Map([[entryPoint, undefined]]);
  for (const [file, importer] of importers) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
      if (kind === 'dynamic-import' || importers.has(path)) continue;
      if (path.includes('node_modules/zod/'))
        throw new Error(`${importer} imports ${file}, so every command would load zod`);
      importers.set(path, file);
    }
  }
}

export async function buildScripts(common) {
  const commonJs = {
    ...common,
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.url': '__url' },
  };
  const precompiled = {
    ...commonJs,
    // A cached script can't use `import()`.
    supported: { 'dynamic-import': false },
    // A script is read as Latin-1 for speed, so comments, which may not be ASCII, are stripped.
    minifyWhitespace: true,
    legalComments: 'none',
    lineLimit: 200,
    banner: { js: "(function (require, __url) { 'use strict'; const module = {};" },
    footer: { js: 'return module.exports; })' },
  };
  const results = await Promise.all([
    build({
      ...precompiled,
      entryPoints: { command: 'src/cli/main.ts' },
      // Loading takes time in proportion to the size. Only the services log stack traces.
      minify: true,
      external: [...common.external, ...Object.values(SERVICE_CODE).map((path) => `*/${path}`)],
    }),
    build({ ...precompiled, ...withLoaders('services', { main: 'cli/main.js', ...SERVICE_CODE }) }),
    build({ ...precompiled, ...withLoaders('shard', { shard: '../workers/shard.js' }) }),
    build({
      ...commonJs,
      entryPoints: {
        holdfast: 'src/cli/launch.ts',
        'launch-service': 'src/cli/launch-service.ts',
        'load-dashboard': 'src/cli/dashboard/load-view.ts',
      },
      banner: {
        js: "#!/usr/bin/env node\nconst __url = require('node:url').pathToFileURL(__filename).href;",
      },
    }),
  ]);
  for (const entryPoint of ['src/cli/main.ts', 'src/client/connect.ts'])
    requireNoEagerZod(results[0], entryPoint);
  for (const path of ['command', 'services', 'shard'].map((name) => `dist/${name}.cjs`))
    if (readFileSync(path).some((byte) => byte > 0x7f)) throw new Error(`${path} is not ASCII`);
  chmodSync('dist/holdfast.cjs', 0o755);

  const { SHARD_HEAP_FLAG } = await evaluate('src/supervisor/shard/heap-flag.ts');
  await Promise.all([
    writeCodeCache('command', 'command'),
    writeCodeCache('shard', 'shard', SHARD_HEAP_FLAG),
    ...Object.keys(SERVICE_CODE).map((service) => writeCodeCache('services', service)),
  ]);
  return results;
}
