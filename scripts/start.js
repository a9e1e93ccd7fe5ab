// `npm start` is `holdfast up`, and `npm start -- ARGS` is `holdfast ARGS`.

// npm runs scripts in the package's directory, but a session should start in the caller's.
process.chdir(process.env.INIT_CWD ?? '.');
if (process.argv.length === 2) process.argv.push('up');
await import('../dist/holdfast.cjs');
