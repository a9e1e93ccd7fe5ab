import { defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => ({
  test: {
    include: ['test/**/*.test.ts'],
    env: mode === 'portable' ? { HOLDFAST_PLATFORM: 'portable' } : {},
    globalSetup: mode === 'unit' ? [] : 'test/support/global-setup.ts',
    setupFiles: 'test/support/seed.ts',
    maxWorkers: 3,
    testTimeout: mode === 'agents' ? 240_000 : 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000 } },
    server: { deps: { external: [/\/dist\//] } },
  },
}));
