// The exports of `holdfast/provider`. All of them are kept for good.
export type { CommandOptions, ProviderOperation, RequestOptions } from './calls.js';
export type { ManagedAgentProvider, ProviderOptions, SessionSummary } from './provider-types.js';
export { createManagedAgentProvider } from './provider.js';
export type { ProviderEvent } from './subscribe-events.js';
