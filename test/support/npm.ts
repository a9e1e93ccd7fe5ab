// The environment in which tests run npm.

/** The user's environment, for npm's settings and cache, without the variables that `npm test` adds. */
export const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(?:npm_(?:package|lifecycle|command|config_(?:local_)?prefix)|INIT_CWD|HOLDFAST_)/.test(
          name,
        ),
    ),
  ),
  npm_config_prefer_offline: 'true',
};
