// Two esbuild plugins that patch source while bundling. Each fails the build if its patch stops applying.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const DECODER = 'new TextDecoder()';

/** msgpackr drops a byte order mark from the start of a long string, and has no option to keep it. */
export const keepByteOrderMarks = {
  name: 'keep-byte-order-marks',
  setup({ onLoad, onEnd }) {
    let patched = false;
    onLoad({ filter: /msgpackr[\\/]unpack\.js$/ }, ({ path }) => {
      const parts = readFileSync(path, 'utf8').split(DECODER);
      patched = parts.length === 2;
      return { contents: parts.join("new TextDecoder('utf-8', { ignoreBOM: true })") };
    });
    onEnd(({ metafile }) => {
      if (
        patched ||
        !Object.keys(metafile?.inputs ?? {}).some((path) => path.includes('/msgpackr/'))
      )
        return;
      throw new Error(
        `msgpackr's unpack.js no longer has exactly one "${DECODER}". ` +
          'Check whether it now keeps a byte order mark, and update or remove keepByteOrderMarks.',
      );
    });
  },
};

/** Imports a TypeScript module into the build. */
export async function evaluate(path) {
  const { outputFiles } = await build({
    entryPoints: [path],
    bundle: true,
    format: 'esm',
    write: false,
  });
  const code = Buffer.from(outputFiles[0].contents).toString('base64');
  return import(`data:text/javascript;base64,${code}`);
}

let clientTraits;

/** Replaces src/protocol/client-traits.ts with its value, so that clients need neither zod nor the schemas. */
export const inlineClientTraits = {
  name: 'inline-client-traits',
  setup({ onLoad, onEnd, initialOptions }) {
    onLoad({ filter: /protocol[\\/]client-traits\.ts$/ }, async ({ path }) => {
      const { CLIENT_TRAITS } = await (clientTraits ??= evaluate(path));
      return { contents: `export const CLIENT_TRAITS = ${JSON.stringify(CLIENT_TRAITS)};` };
    });
    onEnd(({ metafile }) => {
      const hasZod = Object.keys(metafile?.inputs ?? {}).some((path) => path.includes('/zod/'));
      if (hasZod && initialOptions.platform === 'browser')
        throw new Error('The browser SDK imports zod. Import only types from the method table.');
    });
  },
};
