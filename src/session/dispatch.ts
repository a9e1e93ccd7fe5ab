// Takes one call through its turn, the chart's consent, idempotency, its effect and its answer.
import { requireInTime } from '../bus/deadline.js';
import { METHODS, type Call, type Parsed } from '../protocol/methods.js';
import { storageFull } from '../store/disk-reserve.js';
import { fingerprintOf, idempotencyConflict } from './fingerprint.js';
import type { Acting, Answering, HandledMethod, Handler, Proof } from './handler.js';
import { otherKind, requireValid } from './refusal.js';
import type { Session } from './session.js';

interface Acted {
  proof: Proof;
  replayed?: true;
}

async function act<Name extends HandledMethod>(
  session: Session,
  call: Call<HandledMethod> & { method: Name; params: Parsed<Name> },
  handler: Handler<Name>,
  { pass, signal, deadline }: Pick<Acting, 'pass' | 'signal' | 'deadline'>,
): Promise<Acted> {
  const { params } = call;
  const method = handler.looksLike?.(params) ?? call.method;
  const { calls, journal } = session;
  const key = handler.act && params.idempotencyKey;
  const fingerprint = key ? fingerprintOf(call) : '';
  if (key) {
    // Its first attempt holds its place in the order, and may yet be refused. Then so is this one.
    if (calls.acting.has(key)) {
      pass();
      await calls.acting.get(key);
    }
    const doubt = journal.receipts.get(key)?.op !== undefined && session.whenReceiptsHold();
    if (doubt) await doubt;
    const receipt = journal.receipts.get(key);
    if (receipt && receipt.fingerprint !== fingerprint) throw idempotencyConflict();
    if (receipt) return { proof: receipt, replayed: true };
  }
  if (method !== 'terminal.start' && method !== 'agent.create') requireValid(session, method);
  if (METHODS[method].effect === 'change' && session.host.disk.full) throw storageFull();
  requireInTime(deadline);
  const acting: Acting = {
    receipt: (proof) => (key ? { receipts: [[key, { ...proof, fingerprint }]] } : {}),
    withdrawal: key ? { voided: [key] } : {},
    pass,
    signal,
    deadline,
  };
  const proof = handler.act?.(session, params, acting) ?? {};
  if (!(proof instanceof Promise) || !key) return { proof: await proof };
  calls.acting.set(key, proof);
  return { proof: await proof.finally(() => calls.acting.delete(key)) };
}

export async function dispatch(
  session: Session,
  call: Call<HandledMethod>,
  bytes: number,
  answering: Answering,
): Promise<object> {
  const { calls, host } = session;
  const handler = host.onBehalfOf(session.id, () => session.handlerFor(call));
  if (!handler) throw otherKind(session, call.method);
  const release = calls.admit(bytes);
  try {
    const turn = calls.take();
    if (turn) await turn;
    let passed = false;
    const pass = (): void => {
      if (!passed) calls.pass();
      passed = true;
    };
    let answer: ReturnType<typeof handler.answer>;
    let acted: Acted;
    try {
      acted = await host.onBehalfOf(session.id, () =>
        act(session, call, handler, {
          pass,
          signal: answering.signal,
          deadline: answering.deadline,
        }),
      );
      answer = host.onBehalfOf(session.id, async () =>
        handler.answer(session, call.params, acted.proof, answering),
      );
    } finally {
      pass();
    }
    return acted.replayed ? { ...(await answer), replayed: true } : await answer;
  } finally {
    release();
  }
}
