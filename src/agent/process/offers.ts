// Caches the capabilities that each agent last reported to each owner, so
// they are known before it starts.
import { mkdirSync } from 'node:fs';
import type { AgentDefinition } from '../../config/agent-definitions.js';
import type { Layout } from '../../store/layout.js';
import { readIfPresent, writeAtomically } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import type { Offer, Recognition } from '../core/state.js';

type SavedOffer = Offer & { recognised?: Recognition | null };

export function commandLineHash({ command, args }: Partial<AgentDefinition> = {}): string {
  return hashOf(JSON.stringify([command, args]));
}

function offerPath(layout: Layout, owner: string, agentId: string): string {
  return `${layout.offers}/${owner}.${agentId}.json`;
}

export function saveOffer(layout: Layout, owner: string, agentId: string, offer: SavedOffer): void {
  mkdirSync(layout.offers, { recursive: true, mode: 0o700 });
  writeAtomically(offerPath(layout, owner, agentId), JSON.stringify(offer));
}

export function lastOffer(layout: Layout, owner: string, agentId: string): SavedOffer | undefined {
  try {
    const file = readIfPresent(offerPath(layout, owner, agentId));
    return file && JSON.parse(file.toString());
  } catch {
    // This is only a cache, which a power cut may have truncated. The agent's next start rewrites it.
    return undefined;
  }
}

/** Returns which known agent the definition last ran, unless its command line has changed since. */
export function lastRecognition(
  offer: SavedOffer | undefined,
  definition: AgentDefinition,
): Recognition | undefined {
  const { recognised } = offer ?? {};
  return recognised?.commandLine === commandLineHash(definition) ? recognised : undefined;
}
