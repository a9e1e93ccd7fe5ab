// Bundles the web console into dist/console, with the browser SDK as it has just been built.
import { relative, resolve } from 'node:path';
import { build } from 'vite';

/** Gives the paths of all that went into it. */
export async function buildConsole() {
  const { output } = await build({
    configFile: false,
    root: 'src/console',
    base: './',
    logLevel: 'warn',
    // Under a test runner, NODE_ENV would choose React's build for development.
    define: { 'process.env.NODE_ENV': '"production"' },
    oxc: { jsx: { development: false } },
    resolve: {
      alias: { 'holdfast/browser': resolve('dist/browser.js') },
      // The Markdown parser's build for pages decodes entities with innerHTML, which the policy forbids.
      conditions: ['worker', 'module', 'browser'],
    },
    build: {
      outDir: resolve('dist/console'),
      emptyOutDir: true,
      assetsInlineLimit: 0,
      modulePreload: false,
      // "use client" in the icons is for servers that render React.
      rolldownOptions: { checks: { moduleLevelDirective: false } },
      reportCompressedSize: false,
      // One script, so that an open page needs nothing more from a gateway that has been upgraded.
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
