import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import { GangsawError, STATUS, reasonOf } from '../../model/errors.js';

/** CommonJS code in the bundle still calls `require` for Node's own modules. */
const DEFINE_REQUIRE =
  "import { createRequire as __gangsawRequire } from 'node:module'; " +
  'const require = __gangsawRequire(import.meta.url);';

const resolveFileUrls: Plugin = {
  name: 'file-urls',
  setup: (build) => build.onResolve({ filter: /^file:/ }, ({ path }) => ({ path: fileURLToPath(path) })),
};

/** Makes one file of a user's module and all that it imports, so that an agent needs none of it installed. */
export async function bundleModule(path: string): Promise<Buffer> {
  const { build } = await import('esbuild');
  try {
    const { outputFiles } = await build({
      entryPoints: [path],
      bundle: true,
      write: false,
      platform: 'node',
      format: 'esm',
      logLevel: 'silent',
      banner: { js: DEFINE_REQUIRE },
      plugins: [resolveFileUrls],
    });
    return Buffer.from(outputFiles[0]!.contents);
  } catch (error) {
    const lastLine = reasonOf(error).split('\n').at(-1);
    throw new GangsawError(`cannot pack the module ${path} for the agents: ${lastLine}`, STATUS.cannotRun);
  }
}
