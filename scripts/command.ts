import * as path from 'node:path';
import { bin } from '../package.json';

/** The bundled `smbatch` command, for tests and benchmarks to run. */
export const SMBATCH = path.join(__dirname, '..', bin.smbatch);
