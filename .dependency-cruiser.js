// Rules about chains of imports. The layers between directories are in eslint.config.js.
export default {
  forbidden: [
    {
      name: 'no-circular',
      comment: 'Pass a narrow interface, or move what both files need into a third.',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
    {
      name: 'small-keeper',
      comment: 'Keepers outlive upgrades, so they stay small.',
      severity: 'error',
      from: { path: '^src/keeper/daemon/' },
      to: { path: '^src/keeper/client/' },
    },
  ],
  options: {
    // Type imports count too.
    tsPreCompilationDeps: true,
    // Without this it fails on `"bundleDependencies": true` in package.json, since it expects a list.
    combinedDependencies: true,
    exclude: '^(node_modules|dist)/',
  },
};
