// The types of an agent session's store.
import type { SessionStore } from '../../session/session-store.js';
import type { AgentState, AgentTables } from './state.js';

export type AgentStore = SessionStore<AgentState, AgentTables>;

/** The store without its methods for writing. Changes go through a `Step`. */
export type StoreView = Pick<
  AgentStore,
  | 'id'
  | 'owner'
  | 'directory'
  | 'description'
  | 'journal'
  | 'state'
  | 'chart'
  | 'finished'
  | 'healthy'
  | 'transitioned'
  | 'callerOrOwner'
>;
