// The package's exports. All of them are kept for good.
export { connect, type ConnectOptions } from './connect.js';
export * from './shared-exports.js';
