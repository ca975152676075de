import { availableParallelism } from 'node:os';

const common = {
  transform: { '\\.[mc]?[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' }, module: { type: 'commonjs' } }] },
  // These packages ship ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!(p-map|hyparquet[^/]*|hysnappy)/)', '/(bundles|dist)/'],
  moduleNameMapper: { '^zstddec$': '<rootDir>/test/support/zstddec.ts' },
  modulePathIgnorePatterns: ['<rootDir>/(build|\\.cache)/'],
  setupFiles: ['<rootDir>/test/support/offline.ts'],
  globalSetup: '<rootDir>/test/support/bundle-first.mjs',
};
const suite = (name) => ({ ...common, displayName: name, testMatch: [`<rootDir>/test/${name}/**/*.test.ts`] });

export default {
  testTimeout: 600_000,
  // By default jest leaves a core free, which is half of a small machine.
  maxWorkers: Math.min(availableParallelism(), 8),
  workerIdleMemoryLimit: '2GB',
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: ['<rootDir>/test/(conformance|interop|package)/', 'faults\\.test\\.ts$'],
    },
    // These repeat whole runs hundreds of times.
    { ...common, displayName: 'faults', testMatch: ['<rootDir>/test/**/*faults.test.ts'] },
    suite('conformance'),
    suite('interop'),
    suite('package'),
  ],
};
