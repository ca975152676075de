import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';

/** What libraries load at once, for what we never ask of them. */
const UNUSED: [importer: RegExp, name: RegExp][] = [
  // Real Lambda calls, validation and a store on disk.
  [/aws-local-stepfunctions|dynalite/, /^(@aws-sdk\/(client-lambda|credential-providers)|asl-validator|level)$/],
  // Commands that are programs of their own.
  [/node_modules.commander/, /^node:child_process$/],
];

const unused: Plugin = {
  name: 'unused',
  setup(bundler) {
    for (const [importers, filter] of UNUSED) {
      bundler.onResolve({ filter }, ({ path, importer }) =>
        importers.test(importer) ? { path, namespace: 'unused' } : undefined,
      );
    }
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {}' }));
  },
};

const dynalite: Plugin = {
  name: 'dynalite',
  setup(bundler) {
    // esbuild follows a computed require only if it has the extension.
    bundler.onLoad({ filter: /dynalite.index\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll("' + action)", "' + action + '.js')"),
    }));
  },
};

const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // The SDK's ES modules shake down to the commands that are used.
  mainFields: ['module', 'main'],
  minify: true,
  logLevel: 'warning',
  plugins: [unused, dynalite],
};

/** `lambda/<feature>/<name>.handler.ts` becomes `bundles/lambda/<feature>/<name>/index.js`. */
function handlers(): Record<string, string> {
  const files = readdirSync('lambda', { recursive: true, encoding: 'utf8' });
  const entries = files.filter((file) => file.endsWith('.handler.ts'));
  return Object.fromEntries(entries.map((file) => [file.replace('.handler.ts', '/index'), path.join('lambda', file)]));
}

const LAUNCHER = `#!/usr/bin/env node
if (process.argv[2] === 'split') require('./split.js');
else import('./main.mjs');
`;

/**
 * `smbatch split` is often over in the time that Node takes to link modules, so it also comes as one CommonJS file.
 * The decoders of binary formats are most of its text, and load from files of their own.
 */
async function bundleSplit(outdir: string): Promise<void> {
  const decoders: Record<string, string> = {};
  const alone: Plugin = {
    name: 'split-alone',
    setup(bundler) {
      bundler.onResolve({ filter: /^(hy|fzstd|zstddec)/ }, ({ path: name }) => {
        const file = `split-${name.replace(/\W/g, '-')}`;
        decoders[file] = name;
        return { path: `./${file}.js`, external: true };
      });
      bundler.onResolve({ filter: /./ }, ({ path: name, importer }) =>
        importer === path.resolve('cli/commands.ts') && name !== './split' ? { external: true } : undefined,
      );
    },
  };
  const options = { ...common, outdir, supported: { 'dynamic-import': false } };
  await build({ ...options, entryPoints: { split: 'bin/smbatch.ts' }, plugins: [alone, unused] });
  await build({ ...options, entryPoints: decoders });
  writeFileSync(path.join(outdir, 'smbatch.js'), LAUNCHER, { mode: 0o755 });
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
    bundleSplit('bundles/cli'),
  ]);
}

void main();
