// Takes one call through its turn, the chart's consent, idempotency, its effect and its answer.
import { requireInTime } from '../bus/deadline.js';
import { METHODS, type Call, type Parsed } from '../protocol/methods.js';
import { storageFull } from '../store/disk-reserve.js';
import { fingerprintOf, idempotencyConflict } from '../store/fingerprint.js';
import type { ApplyContext, ReplyContext, HandledMethod, Handler, Proof } from './handler.js';
import { wrongKindError, requireValid } from './refusal.js';
import type { Session } from './session.js';

interface Acted {
  proof: Proof;
  replayed?: true;
}

async function act<Name extends HandledMethod>(
  session: Session,
  call: Call<HandledMethod> & { method: Name; params: Parsed<Name> },
  handler: Handler<Name>,
  {
    releaseQueue: pass,
    signal,
    deadline,
  }: Pick<ApplyContext, 'releaseQueue' | 'signal' | 'deadline'>,
): Promise<Acted> {
  const { params } = call;
  const method = handler.validateAs?.(params) ?? call.method;
  const { calls, journal } = session;
  const key = handler.apply && params.idempotencyKey;
  const fingerprint = key ? fingerprintOf(call) : '';
  if (key) {
    // Its first attempt holds its place in the order, and may yet be refused. Then so is this one.
    if (calls.inFlightByKey.has(key)) {
      pass();
      await calls.inFlightByKey.get(key);
    }
    const doubt = journal.receipts.get(key)?.op !== undefined && session.whenOperationsReconciled();
    if (doubt) await doubt;
    const receipt = journal.receipts.get(key);
    if (receipt && receipt.fingerprint !== fingerprint) throw idempotencyConflict();
    if (receipt) return { proof: receipt, replayed: true };
  }
  if (method !== 'terminal.start' && method !== 'agent.create') requireValid(session, method);
  if (METHODS[method].effect === 'change' && session.host.disk.full) throw storageFull();
  requireInTime(deadline);
  const acting: ApplyContext = {
    receipt: (proof) => (key ? { receipts: [[key, { ...proof, fingerprint }]] } : {}),
    voidReceipt: key ? { voided: [key] } : {},
    releaseQueue: pass,
    signal,
    deadline,
  };
  const proof = handler.apply?.(session, params, acting) ?? {};
  if (!(proof instanceof Promise) || !key) return { proof: await proof };
  calls.inFlightByKey.set(key, proof);
  return { proof: await proof.finally(() => calls.inFlightByKey.delete(key)) };
}

export async function dispatch(
  session: Session,
  call: Call<HandledMethod>,
  bytes: number,
  answering: ReplyContext,
): Promise<object> {
  const { calls, host } = session;
  const handler = host.runAs(session.id, () => session.handlerFor(call));
  if (!handler) throw wrongKindError(session, call.method);
  const release = calls.admit(bytes);
  try {
    const turn = calls.acquire();
    if (turn) await turn;
    let passed = false;
    const pass = (): void => {
      if (!passed) calls.release();
      passed = true;
    };
    let answer: ReturnType<typeof handler.reply>;
    let acted: Acted;
    try {
      acted = await host.runAs(session.id, () =>
        act(session, call, handler, {
          releaseQueue: pass,
          signal: answering.signal,
          deadline: answering.deadline,
        }),
      );
      answer = host.runAs(session.id, async () =>
        handler.reply(session, call.params, acted.proof, answering),
      );
    } finally {
      pass();
    }
    return acted.replayed ? { ...(await answer), replayed: true } : await answer;
  } finally {
    release();
  }
}
