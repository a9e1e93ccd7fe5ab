// The exports of `holdfast/provider`. All of them are kept for good.
export type { ProviderOperation } from './calls.js';
export type { ManagedAgentProvider, ProviderOptions, SessionSummary } from './provider-types.js';
export { createManagedAgentProvider } from './provider.js';
export type { ProviderEvent } from './subscribe-events.js';
