// Sends typed requests to other nodes, and marks a node as suspect when one fails.
import type { IncomingRequest } from '../../bus/commands.js';
import { timeLeft, type Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { PeerUnresponsive, type Peers } from '../../bus/peers.js';
import type { Forwarding, PeerProcedures } from './peer-protocol.js';
import { NodeUnavailable, type Member, type Roster } from './roster.js';

/** Shorter than a client's timeout, so that the client learns which node is not responding. */
const TIMEOUT_MS = 2500;

type Procedure = keyof PeerProcedures;
type ArgsOf<Name extends Procedure> = Parameters<PeerProcedures[Name]>[0];
type ReplyOf<Name extends Procedure> = Awaited<ReturnType<PeerProcedures[Name]>>;

interface RequestOptions {
  body?: Uint8Array;
  timeoutMs?: number;
}

interface Gathered<Value> {
  replies: { member: Member; value: Value }[];
  /** The members that were unresponsive, or whose request failed. */
  missing: Member[];
  /** A member is missing, or a stored peer has not been seen since this start. */
  incomplete: boolean;
}

export class PeerCalls {
  constructor(
    private readonly peers: Pick<Peers, 'ask'>,
    private readonly roster: Pick<Roster, 'members' | 'statusOf' | 'unseenPeers'>,
  ) {}

  async ask<Name extends Procedure>(
    member: Member,
    name: Name,
    args: ArgsOf<Name>,
    { body, timeoutMs = TIMEOUT_MS }: RequestOptions = {},
  ): Promise<ReplyOf<Name>> {
    const { node, instance } = member.report;
    try {
      // The reply is the return value of the peer's procedure of that name.
      return (await this.peers.ask(instance, name, args, { body, timeoutMs })) as ReplyOf<Name>;
    } catch (error) {
      if (!(error instanceof PeerUnresponsive)) throw error;
      member.suspect = true;
      throw new NodeUnavailable(node, 'unresponsive', !error.noResponders);
    }
  }

  /** Sends a request to every responsive member. */
  async gather<Name extends Procedure>(
    name: Name,
    args: ArgsOf<Name>,
    options?: RequestOptions,
  ): Promise<Gathered<ReplyOf<Name>>> {
    const replies: Gathered<ReplyOf<Name>>['replies'] = [];
    const missing: Member[] = [];
    const askMember = async (member: Member): Promise<unknown> =>
      this.roster.statusOf(member) === 'responsive'
        ? this.ask(member, name, args, options).then(
            (value) => replies.push({ member, value }),
            () => missing.push(member),
          )
        : missing.push(member);
    await Promise.all([...this.roster.members.values()].map(askMember));
    return { replies, missing, incomplete: missing.length + this.roster.unseenPeers.length > 0 };
  }

  /** Forwards a caller's request, with its deadline converted to the member's clock. */
  forward(
    member: Member,
    { body, ...request }: IncomingRequest,
    forwarding: Forwarding,
    localDeadline: Deadline | undefined,
  ): Promise<void> {
    const { clock } = member;
    // Without a reading of the member's clock, the member rejects the request as late.
    const deadline = localDeadline && (clock?.deadlineIn(timeLeft(localDeadline)) ?? '+0');
    const answerBy = clock?.deadlineIn(TIMEOUT_MS);
    return this.ask(member, 'take', { ...request, ...forwarding, deadline, answerBy }, { body });
  }

  setDraining(member: Member, draining: boolean, deadline?: Deadline): Promise<NodeReport> {
    const remainingMs = Math.min(TIMEOUT_MS, deadline ? timeLeft(deadline) : Infinity);
    const answerBy = member.clock?.deadlineIn(remainingMs);
    return this.ask(member, 'setDraining', { draining, answerBy });
  }

  /**
   * Checks for a supervisor at a node name or instance. `unresponsive` is connected but does not
   * reply.
   */
  async probe(address: string): Promise<'responsive' | 'unresponsive' | 'absent'> {
    try {
      await this.peers.ask(address, 'report', {}, { timeoutMs: TIMEOUT_MS });
      return 'responsive';
    } catch (error) {
      if (!(error instanceof PeerUnresponsive)) throw error;
      return error.noResponders ? 'absent' : 'unresponsive';
    }
  }
}
