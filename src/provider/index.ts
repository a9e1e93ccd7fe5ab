// The exports of `holdfast/provider`. They are public API, so none may be removed or renamed.
export type { CommandOptions, RequestOptions } from './calls.js';
export type { ProviderEvent } from './events.js';
export type { ProviderOperation } from './operations.js';
export type { ManagedAgentProvider, ProviderOptions } from './provider-types.js';
export { createManagedAgentProvider } from './provider.js';
export type { SessionSummary } from './summaries.js';
