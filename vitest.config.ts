import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/seed.ts',
    // Tests mostly wait for other processes. The limits only end a test that hangs.
    maxWorkers: 4,
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // The built package is what users get, so it is not transformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
