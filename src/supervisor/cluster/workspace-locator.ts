// Finds the node that has a workspace, an upload or a directory, and chooses one for a new workspace.
import { codeOf, HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { CreationKey } from '../../store/description.js';
import { openDirectoryScope } from '../../workspace/directories.js';
import type { NodeParts } from '../node-parts.js';
import { NodeUnavailable, requireAllHeard } from './peer-calls.js';
import { draining, noNodeFits } from './placement.js';
import type { Member } from './roster.js';

const IDS_REMEMBERED = 4096;

/** One of these is given. `keyHash` is of the key that made a workspace. */
export interface Sought {
  workspaceId?: string;
  keyHash?: string;
  uploadId?: string;
  path?: string;
}

export type Holder = Member | 'here';

export async function holds(
  { workspaces, settings }: NodeParts,
  owner: string,
  { workspaceId, keyHash, uploadId, path }: Sought,
): Promise<boolean> {
  if (workspaceId) return workspaces.find(owner, workspaceId) !== undefined;
  if (keyHash) return workspaces.findByKey(owner, keyHash) !== undefined;
  if (uploadId) return (await workspaces.uploads.status(owner, uploadId)) !== undefined;
  try {
    return Boolean(await openDirectoryScope(settings, owner, path ?? ''));
  } catch (error) {
    if (codeOf(error) === 'internal') throw error;
    return false;
  }
}

function away({ report, unreachable }: Member): NodeUnavailable {
  return new NodeUnavailable(report.node, unreachable ? 'unreachable' : 'quiet');
}

export class WorkspaceLocator {
  /** Node ids, by `<owner>.<workspaceId>`. A workspace never moves. */
  readonly #known = new Map<string, string>();

  constructor(private readonly parts: NodeParts) {}

  /** What no node has is `here`, to be refused. */
  async find(owner: string, sought: Sought): Promise<Holder> {
    const { roster } = this.parts;
    const key = `${owner}.${sought.workspaceId}`;
    if (roster.empty || (await holds(this.parts, owner, sought))) return 'here';
    const known = sought.workspaceId && roster.byId(this.#known.get(key) ?? '');
    if (known) return this.#answering(known);
    const {
      holders: [holder],
      missing: [silent],
    } = await this.#ask(owner, sought);
    if (!holder && silent) throw away(silent);
    if (!holder) requireAllHeard(roster);
    if (holder && sought.workspaceId) this.#known.set(key, holder.report.nodeId);
    const [oldest = ''] = this.#known.keys();
    if (this.#known.size > IDS_REMEMBERED) this.#known.delete(oldest);
    return holder ?? 'here';
  }

  /** The named node, or else the only one that has the directory. */
  async ofDirectory(
    owner: string,
    { path = '', node }: { path?: string; node?: string },
  ): Promise<Holder> {
    if (node !== undefined) return this.#named(node);
    if (this.parts.roster.empty) return 'here';
    const [here, { holders, missing }] = await Promise.all([
      holds(this.parts, owner, { path }),
      this.#ask(owner, { path }),
    ]);
    const quiet = missing.find(({ unreachable }) => !unreachable);
    if (quiet) throw away(quiet);
    requireAllHeard(this.parts.roster);
    const names = [
      ...(here ? [this.parts.node] : []),
      ...holders.map(({ report }) => report.node),
    ].sort();
    if (names.length <= 1) return holders[0] ?? 'here';
    throw new HoldfastError(
      'invalid_request',
      `The nodes ${names.join(', ')} each have ${quote(path)}. Give "node".`,
    );
  }

  async forNew(
    owner: string,
    params: Parsed<'workspace.create'>,
    key: CreationKey | undefined,
  ): Promise<Holder> {
    const { roster, claims } = this.parts;
    const { sourceWorkspaceId, path, node } = params;
    if (roster.empty) return node === undefined ? 'here' : this.#named(node);
    if (key && (await holds(this.parts, owner, { keyHash: key.hash }))) return 'here';
    const [earlier] = key ? (await this.#ask(owner, { keyHash: key.hash })).holders : [];
    if (earlier) return earlier;
    if (sourceWorkspaceId) return this.find(owner, { workspaceId: sourceWorkspaceId });
    if (node !== undefined) return this.#named(node);

    const chosen = path === undefined ? this.#leastLoaded() : await this.ofDirectory(owner, params);
    if (!key) return chosen;
    // A repeat may come to another node at the same moment, or while the first choice is silent.
    const { nodeId } = await claims.settleNode(
      owner,
      key,
      chosen === 'here' ? this.parts : chosen.report,
    );
    const claimed = roster.byId(nodeId);
    return nodeId === this.parts.nodeId ? 'here' : claimed ? this.#answering(claimed) : chosen;
  }

  #leastLoaded(): Holder {
    const { roster, presence, node } = this.parts;
    const choices = [
      { report: presence.report(), holder: 'here' as Holder },
      ...roster.responsive.map((holder) => ({ report: holder.report, holder })),
    ];
    const [best] = choices
      .filter(({ report }) => !report.draining)
      .sort(
        (a, b) => a.report.sessions / a.report.capacity - b.report.sessions / b.report.capacity,
      );
    if (best) return best.holder;
    throw draining(node);
  }

  #named(node: string): Holder {
    if (node === this.parts.node) return 'here';
    const member = this.parts.roster.members.get(node);
    if (member) return this.#answering(member);
    requireAllHeard(this.parts.roster, node);
    throw noNodeFits({ node });
  }

  #answering(member: Member): Member {
    if (member.unreachable || !member.report.serving) throw away(member);
    return member;
  }

  async #ask(owner: string, sought: Sought): Promise<{ holders: Member[]; missing: Member[] }> {
    const { answers, missing } = await this.parts.calls.gather('holds', { owner, ...sought });
    return { holders: answers.flatMap(({ member, value }) => (value ? member : [])), missing };
  }
}
