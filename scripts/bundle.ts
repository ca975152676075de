import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';

/** Makes the local runner's engines fit for bundling. */
const engines: Plugin = {
  name: 'engines',
  setup(bundler) {
    // They load these at once, for what we never ask of them: real Lambda calls, validation and a store on disk.
    const unused = /^(@aws-sdk\/(client-lambda|credential-providers)|asl-validator|level)$/;
    bundler.onResolve({ filter: unused }, ({ path, importer }) =>
      /aws-local-stepfunctions|dynalite/.test(importer) ? { path, namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {}' }));
    // esbuild follows a computed require only if it has the extension.
    bundler.onLoad({ filter: /dynalite.index\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll("' + action)", "' + action + '.js')"),
    }));
  },
};

/** Leaves every other command out. */
const splitAlone: Plugin = {
  name: 'split-alone',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, importer }) =>
      /cli.commands\.ts$/.test(importer) && path !== './split' ? { external: true } : undefined,
    );
  },
};

/** `split` is often over in the time that Node takes to link modules, so it also comes as one CommonJS file. */
const LAUNCHER = `#!/usr/bin/env node
if (process.argv[2] === 'split') require('./split.js');
else import('./main.mjs');
`;

const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // The SDK's ES modules shake down to the commands that are used.
  mainFields: ['module', 'main'],
  minify: true,
  logLevel: 'warning',
  plugins: [engines],
};

/** `lambda/<feature>/<name>.handler.ts` becomes `bundles/lambda/<feature>/<name>/index.js`. */
function handlers(): Record<string, string> {
  const files = readdirSync('lambda', { recursive: true, encoding: 'utf8' });
  const entries = files.filter((file) => file.endsWith('.handler.ts'));
  return Object.fromEntries(entries.map((file) => [file.replace('.handler.ts', '/index'), path.join('lambda', file)]));
}

async function main(): Promise<void> {
  for (const folder of ['lambda', 'cli']) rmSync(path.join('bundles', folder), { recursive: true, force: true });
  await Promise.all([
    build({ ...common, entryPoints: handlers(), outdir: 'bundles/lambda' }),
    build({ ...common, entryPoints: ['testing/index.ts'], outdir: 'bundles/testing', keepNames: true }),
    build({
      ...common,
      entryPoints: { main: 'bin/smbatch.ts' },
      outdir: 'bundles/cli',
      // Only ES modules can be split, which lets each command load on demand.
      format: 'esm',
      splitting: true,
      outExtension: { '.js': '.mjs' },
      banner: { js: "import{createRequire as __r}from'node:module';const require=__r(import.meta.url);" },
    }),
    build({
      ...common,
      entryPoints: { split: 'bin/smbatch.ts' },
      outdir: 'bundles/cli',
      supported: { 'dynamic-import': false },
      plugins: [splitAlone],
    }),
  ]);
  writeFileSync('bundles/cli/smbatch.js', LAUNCHER, { mode: 0o755 });
}

void main();
