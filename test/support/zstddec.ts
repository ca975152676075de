// Jest will not transform a file named .mjs, so this stands in for the package and runs its code as CommonJS.
import { join } from 'node:path';
import { transformFileSync } from '@swc/core';

const file = join(__dirname, '../../node_modules/zstddec/dist/zstddec.mjs');
const { code } = transformFileSync(file, { jsc: { target: 'es2022' }, module: { type: 'commonjs' } });
export const { ZSTDDecoder } = new Function('exports', `${code}; return exports;`)({});
