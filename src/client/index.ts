// The exports of the `holdfast` package. All are public API and must stay compatible.
export { connect, type ConnectOptions } from './connect.js';
export * from './shared-exports.js';
