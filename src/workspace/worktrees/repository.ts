// TEMPORARY
export { worktreeOptions } from './worktree-options.js';
