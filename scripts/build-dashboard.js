// Builds the dashboard's view, with Ink and React, as a bundle that only the dashboard loads.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

/** For each file, the text to replace and its replacement. The build fails if one stops applying. */
const PATCHES = {
  // These two caches keep every text that was ever drawn, and a preview's text never stops changing.
  'ink/build/measure-text.js': ['cache.set(text, dimensions);', ''],
  'ink/build/wrap-text.js': ['cache[cacheKey] = wrappedText;', ''],
  // The user's own DEV=true must not load React's developer tools.
  'ink/build/utils.js': ["process.env['DEV'] === 'true'", 'false'],
  'ink/build/reconciler.js': ["await import('./devtools.js');", ''],
  // The dashboard decides about colour. Without any, it still needs bold and inverse text.
  'chalk/source/index.js': ['stdoutColor ? stdoutColor.level : 0', '1'],
};

const patchInk = {
  name: 'patch-ink',
  setup({ onLoad, onEnd }) {
    const missing = new Set(Object.keys(PATCHES));
    for (const [file, [from, to]] of Object.entries(PATCHES)) {
      onLoad({ filter: new RegExp(`/node_modules/${file}$`) }, ({ path }) => {
        const parts = readFileSync(path, 'utf8').split(from);
        if (parts.length === 2) missing.delete(file);
        return { contents: parts.join(to) };
      });
    }
    onEnd(() => {
      if (missing.size > 0)
        throw new Error(`Update or remove the dashboard's patch of ${[...missing].join(' and ')}.`);
    });
  },
};

export function buildDashboard(common) {
  return build({
    ...common,
    entryPoints: { dashboard: 'src/cli/dashboard/view/main.tsx' },
    plugins: [patchInk],
    define: { 'process.env.NODE_ENV': '"production"' },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
  });
}
