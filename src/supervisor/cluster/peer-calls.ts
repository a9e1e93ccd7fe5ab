// What one node asks of another. Two versions speak this during an upgrade, so it only ever grows.
import type { IncomingRequest } from '../../bus/commands.js';
import { timeLeft, type Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { PeerUnresponsive, type Peers } from '../../bus/peers.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Workspace } from '../../protocol/workspace.js';
import type { KeyBinding } from '../routing/key-bindings.js';
import type { SessionPage } from '../handlers/list-sessions.js';
import type { Sought } from './workspace-locator.js';
import type { Member, Roster } from './roster.js';

/** Less than a client waits, so that it hears which node is silent. */
const ANSWER_MS = 2500;

/** How a call came to this node from another: it may decline an `offer`, and is the `owner`. */
export interface Forwarding {
  why: 'offer' | 'owner';
  hops: number;
  /** The caller gave a name, which has been replaced by this session's id. */
  binding?: KeyBinding;
}

/** A node's session that an id or a name could mean. */
export interface SessionMatch {
  sessionId: string;
  createdAt: number;
  unfinished: boolean;
  /** Its start may yet lose the name to another. */
  unclaimed?: boolean;
  /** The call means no other: its key is bound to this one, or this one's tombstone answers it. */
  buried?: boolean;
}

type Owned<Args = unknown> = Args & { owner: string };

/** `answerBy` is when the asking node will have told its caller that this one is silent. */
type Timed<Args> = Args & { answerBy?: string };

export interface PeerProcedures {
  report(args: object): NodeReport;
  /** The node then answers the caller itself. */
  take(args: Timed<Omit<IncomingRequest, 'body'> & Forwarding>, body: Uint8Array): void;
  find(args: Owned<{ target: string; idempotencyKey?: string }>): SessionMatch | undefined;
  list(args: Owned<{ params: Parsed<'session.list'> }>): Promise<SessionPage>;
  catalog(args: Owned): Result<'agent.catalog'>;
  actions(args: Owned): Promise<Result<'agent.actions'>>;
  abort(args: Owned<{ requestId?: string; target?: string }>): Promise<boolean>;
  /** The body is a caller's `blob.put`. */
  putBlob(args: Owned, body: Uint8Array): Result<'blob.put'>;
  holds(args: Owned<Sought>): Promise<boolean>;
  workspaces(args: Owned<{ page?: string }>): { workspaces: Workspace[]; truncated: boolean };
  setDraining(args: Timed<{ draining: boolean }>): NodeReport;
}

type Procedure = keyof PeerProcedures;
type ArgsOf<Name extends Procedure> = Parameters<PeerProcedures[Name]>[0];
type AnswerOf<Name extends Procedure> = Awaited<ReturnType<PeerProcedures[Name]>>;

interface AskOptions {
  body?: Uint8Array;
  timeoutMs?: number;
}

export class NodeUnavailable extends HoldfastError {
  constructor(
    node: string,
    readonly how: 'quiet' | 'unreachable',
    /** A request was sent, and may yet be carried out. */
    readonly unsure = false,
  ) {
    const message =
      how === 'quiet'
        ? `The node ${node} is not answering. Try again.`
        : `The node ${node} is unreachable. Its sessions go on when it returns; node.forget gives them up.`;
    super('unavailable', message, { node });
  }
}

/** For an answer that a node could change, of which this one has heard nothing since its start. */
export function requireAllHeard({ unheard }: Roster, only?: string): void {
  const node = unheard.find((name) => name === (only ?? name));
  if (node) throw new NodeUnavailable(node, 'quiet');
}

export class PeerCalls {
  constructor(
    private readonly peers: Peers,
    private readonly roster: Roster,
  ) {}

  async ask<Name extends Procedure>(
    member: Member,
    name: Name,
    args: ArgsOf<Name>,
    { body, timeoutMs = ANSWER_MS }: AskOptions = {},
  ): Promise<AnswerOf<Name>> {
    const { node, instance } = member.report;
    try {
      // It is what the other node's procedure of that name returned.
      return (await this.peers.ask(instance, name, args, { body, timeoutMs })) as AnswerOf<Name>;
    } catch (error) {
      if (!(error instanceof PeerUnresponsive)) throw error;
      member.suspect = true;
      throw new NodeUnavailable(node, 'quiet', !error.absent);
    }
  }

  /** Asks all that answer. The others, and those that fail, are `missing`. */
  async gather<Name extends Procedure>(
    name: Name,
    args: ArgsOf<Name>,
    options?: AskOptions,
  ): Promise<{
    answers: { member: Member; value: AnswerOf<Name> }[];
    missing: Member[];
    incomplete: boolean;
  }> {
    const answers: { member: Member; value: AnswerOf<Name> }[] = [];
    const missing: Member[] = [];
    const askOne = async (member: Member): Promise<unknown> =>
      this.roster.statusOf(member) === 'answering'
        ? this.ask(member, name, args, options).then(
            (value) => answers.push({ member, value }),
            () => missing.push(member),
          )
        : missing.push(member);
    await Promise.all([...this.roster.members.values()].map(askOne));
    return { answers, missing, incomplete: missing.length + this.roster.unheard.length > 0 };
  }

  /** `own` is the request's deadline by this node's clock. */
  pass(
    member: Member,
    { body, ...request }: IncomingRequest,
    passage: Forwarding,
    own: Deadline | undefined,
  ): Promise<void> {
    const { clock } = member;
    const deadline = own && (clock?.deadlineIn(timeLeft(own)) ?? '+0');
    const answerBy = clock?.deadlineIn(ANSWER_MS);
    return this.ask(member, 'take', { ...request, ...passage, deadline, answerBy }, { body });
  }

  setDraining(member: Member, draining: boolean, own: Deadline | undefined): Promise<NodeReport> {
    const answerBy = member.clock?.deadlineIn(Math.min(ANSWER_MS, own ? timeLeft(own) : Infinity));
    return this.ask(member, 'setDraining', { draining, answerBy });
  }

  /** Whoever listens at a name or a run. `silent` is one that is connected, and does not answer. */
  async probe(address: string): Promise<NodeReport | 'silent' | undefined> {
    try {
      // See `ask`.
      return (await this.peers.ask(address, 'report', {}, { timeoutMs: ANSWER_MS })) as NodeReport;
    } catch (error) {
      if (!(error instanceof PeerUnresponsive)) throw error;
      return error.absent ? undefined : 'silent';
    }
  }
}
