// Bundles the package into dist/, with its type declarations and the licences of what it bundles.
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { build } from 'esbuild';
import { inlineClientTraits, keepByteOrderMarks } from './build-plugins.js';
import { buildConsole } from './build-console.js';
import { buildDashboard } from './build-dashboard.js';
import { buildScripts } from './build-scripts.js';

const common = {
  plugins: [keepByteOrderMarks, inlineClientTraits],
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  outdir: 'dist',
  metafile: true,
  logLevel: 'warning',
  // node-pty loads a native module, and piscina starts threads from its own files.
  external: ['node-pty', 'piscina'],
  // Bundled CommonJS code needs a `require`.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
};

rmSync('dist', { recursive: true, force: true });

const results = await Promise.all([
  build({ ...common, splitting: true, entryPoints: { index: 'src/client/index.ts' } }),
  buildScripts(common),
  buildDashboard(common),
  build({
    ...common,
    platform: 'browser',
    target: 'es2022',
    banner: {},
    entryPoints: { browser: 'src/client/browser.ts', provider: 'src/provider/index.ts' },
  }),
  // A single file, so that its hash identifies the build and a running keeper loads nothing else.
  build({ ...common, entryPoints: { keeper: 'src/keeper/daemon/main.ts' } }),
  build({
    ...common,
    entryPoints: {
      'launch-shard': 'workers/launch-shard.ts',
      jobs: 'workers/jobs.ts',
      probe: 'workers/probe.ts',
      'agent-tools': 'workers/agent-tools.ts',
      'codex-relay': 'workers/codex-relay.ts',
    },
  }),
]);

writeFileSync('dist/built-at', String(Date.now()));
cpSync('src/terminal/shell/hooks', 'dist/hooks', { recursive: true });
cpSync('src/agent/adapters/plugins', 'dist/plugins', { recursive: true });

const bundled = [
  ...results.flat().flatMap(({ metafile }) => Object.keys(metafile.inputs)),
  ...(await buildConsole()),
].flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const licences = [...new Set(bundled)].sort().map((directory) => {
  const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, 'utf8'));
  const file = readdirSync(directory).find((each) => /^licen[sc]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(`${directory}/${file}`) : ''}`;
});
writeFileSync('dist/LICENSES.txt', licences.join(`\n${'-'.repeat(80)}\n`));

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '--project', 'scripts/tsconfig.types.json'], {
  stdio: 'inherit',
});
