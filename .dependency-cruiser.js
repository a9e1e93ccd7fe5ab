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
      comment: 'Keepers outlive upgrades, so they stay small and know nothing about sessions.',
      severity: 'error',
      from: { path: '^src/keeper/daemon/' },
      to: { path: '^src/(keeper/client/|store/journal)' },
    },
  ],
  options: {
    // Type imports count too.
    tsPreCompilationDeps: true,
    exclude: '^(node_modules|dist)/',
  },
};
