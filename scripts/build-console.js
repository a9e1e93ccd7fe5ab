// Bundles the web console into dist/console, using the freshly built browser SDK.
import { readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { build } from 'vite';

const APP_ICONS = [
  { name: 'any-192.png', sizes: '192x192', purpose: 'any' },
  { name: 'any-512.png', sizes: '512x512', purpose: 'any' },
  { name: 'maskable-512.png', sizes: '512x512', purpose: 'maskable' },
];

/**
 * Emits the manifest that lets a browser install the console. Its URLs are relative, so that they
 * hold under a proxy's path prefix. It has no `id`, which would be relative to the origin instead.
 */
const webManifest = {
  name: 'web-manifest',
  generateBundle() {
    const icons = APP_ICONS.map(({ name, ...icon }) => {
      const source = readFileSync(`src/console/icons/${name}`);
      const src = this.getFileName(this.emitFile({ type: 'asset', name, source }));
      return { src, type: 'image/png', ...icon };
    });
    const manifest = {
      name: 'Holdfast',
      short_name: 'Holdfast',
      description: 'Your terminals and coding agents',
      start_url: './',
      scope: './',
      display: 'standalone',
      // These show only until the page has loaded. The page has a colour for each theme.
      background_color: '#101217',
      theme_color: '#171a21',
      icons,
    };
    const source = JSON.stringify(manifest);
    this.emitFile({ type: 'asset', fileName: 'manifest.webmanifest', source });
  },
};

/** Returns the paths of all bundled source files. */
export async function buildConsole() {
  const { output } = await build({
    configFile: false,
    root: 'src/console',
    base: './',
    logLevel: 'warn',
    plugins: [webManifest],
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
