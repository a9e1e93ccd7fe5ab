// Bundles the web console into dist/console, using the freshly built browser SDK.
import { relative, resolve } from 'node:path';
import { build } from 'vite';

/** Returns the paths of all bundled source files. */
export async function buildConsole() {
  const { output } = await build({
    configFile: false,
    root: 'src/console',
    base: './',
    logLevel: 'warn',
    // Under a test runner, NODE_ENV would select React's development build.
    define: { 'process.env.NODE_ENV': '"production"' },
    oxc: { jsx: { development: false } },
    resolve: {
      alias: { 'holdfast/browser': resolve('dist/browser.js') },
      // The Markdown parser's browser build decodes entities with innerHTML, which the CSP forbids.
      conditions: ['worker', 'module', 'browser'],
    },
    build: {
      outDir: resolve('dist/console'),
      emptyOutDir: true,
      assetsInlineLimit: 0,
      modulePreload: false,
      // The icons' "use client" directives only matter for server-side rendering.
      rolldownOptions: { checks: { moduleLevelDirective: false } },
      reportCompressedSize: false,
      // A single script, so that an open page needs no further chunks from an upgraded gateway.
      chunkSizeWarningLimit: 2000,
    },
  });
  return output
    .flatMap(
      (file) =>
        file.moduleIds ?? file.originalFileNames.map((name) => resolve('src/console', name)),
    )
    .filter((path) => path.startsWith('/'))
    .map((path) => relative('.', path));
}
