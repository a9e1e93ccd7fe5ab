// The read-only context of a hosted agent: which agent it is, how it is configured, and where it runs.
import type { AgentDefinition } from '../../config/agent-definitions.js';
import type { Settings } from '../../config/settings.js';
import type { SessionSandbox } from '../../sandbox/session-sandbox.js';
import type { SessionServices } from '../../session/session-services.js';
import type { AgentSetup } from '../../store/description.js';
import type { Layout } from '../../store/layout.js';
import type { Adapter } from '../adapters/adapter.js';
import { ADAPTERS } from '../adapters/registry.js';
import { Toolset } from '../extensions/toolset.js';
import { lastOffer } from '../process/offers.js';
import type { Offer } from './state.js';
import type { StoreView } from './store.js';

/** For a damaged session, whose description can't be read. */
const NO_SETUP: AgentSetup = { agentId: '', approvalTimeoutMs: 0 };

/** Lookups of related sessions, which come and go during the agent's life. */
export interface Relatives {
  /** Returns `undefined` unless the session is an agent that the shard has loaded. */
  findAgent(sessionId: string): AgentContext | undefined;
  children(): { sessionId: string; name?: string }[];
}

export class AgentContext {
  readonly settings: Settings;
  readonly layout: Layout;
  /** What was fixed when the session was created. */
  readonly setup: AgentSetup;
  readonly toolset: Toolset;
  /** What this agent reported to the owner's previous session. Used until it has started in this one. */
  readonly #earlierOffer?: Offer;

  constructor(
    readonly store: StoreView,
    { settings, layout }: Pick<SessionServices, 'settings' | 'layout'>,
    readonly relatives: Relatives,
    readonly sandbox?: SessionSandbox,
  ) {
    this.settings = settings;
    this.layout = layout;
    this.setup = store.description.agent ?? NO_SETUP;
    this.toolset = new Toolset(store, this);
    this.#earlierOffer = store.state.offer ?? lastOffer(layout, store.owner, this.setup.agentId);
  }

  get cwd(): string {
    return this.store.description.cwd;
  }

  /** Absent for an agent that Holdfast knows only as a generic ACP agent. */
  get adapter(): Adapter | undefined {
    const preset = this.setup.preset ?? this.store.state.recognised?.preset;
    return preset && ADAPTERS[preset];
  }

  /** The operator's current definition. Absent for a known agent that was found on the PATH. */
  get definition(): AgentDefinition | undefined {
    const { agents = {} } = this.settings;
    return Object.hasOwn(agents, this.setup.agentId) ? agents[this.setup.agentId] : undefined;
  }

  get acceptsSkills(): boolean {
    return Boolean(this.setup.takesSkills || this.adapter?.acceptsSkills);
  }

  /** The best available knowledge of the agent's capabilities, even before it has started. */
  get likelyOffer(): Partial<Offer> {
    const offer = this.store.state.offer ?? this.#earlierOffer;
    return (
      offer ?? { images: this.adapter?.acceptsImages, compressWith: this.adapter?.compressCommand }
    );
  }

  get parent(): AgentContext | undefined {
    const { parentId } = this.store.description;
    return parentId === undefined ? undefined : this.relatives.findAgent(parentId);
  }
}
