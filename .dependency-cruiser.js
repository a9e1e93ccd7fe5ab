// Import cycles. The layers between directories are in eslint.config.js.
export default {
  forbidden: [
    {
      name: 'no-circular',
      comment: 'Pass a narrow interface, or move what both files need into a third.',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
  ],
  options: {
    // Type imports count too.
    tsPreCompilationDeps: true,
    exclude: '^(node_modules|dist)/',
  },
};
