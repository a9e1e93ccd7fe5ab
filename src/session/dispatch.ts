// Runs one call on a session: queue it, replay it if its idempotency key is known, check that it is
// valid, apply its effect and build its reply.
import { requireInTime } from '../bus/deadline.js';
import { isSessionMethod, METHODS, type Call } from '../protocol/methods.js';
import { storageFull } from '../store/disk-reserve.js';
import { fingerprintOf, idempotencyConflict } from '../store/fingerprint.js';
import type { EffectResult } from '../store/journal.js';
import type { CallQueue } from './call-queue.js';
import type { ApplyContext, HandledMethod, Handler, ReplyContext } from './handler.js';
import type { SessionServices } from './session-services.js';
import type { SessionStore } from './session-store.js';
import { requireValid, wrongKindError, type MethodValidity } from './validity.js';

export interface CallTarget extends MethodValidity {
  readonly store: SessionStore;
  readonly calls: CallQueue;
  readonly host: Pick<SessionServices, 'disk' | 'runAs'>;
  handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined;
  whenOperationsReconciled(): Promise<void> | undefined;
}

interface Applied {
  effect: EffectResult;
  replayed?: true;
}

async function applyOnce(
  target: CallTarget,
  call: Call<HandledMethod>,
  handler: Handler<HandledMethod, CallTarget>,
  { releaseQueue, signal, deadline }: Pick<ApplyContext, 'releaseQueue' | 'signal' | 'deadline'>,
): Promise<Applied> {
  const { params } = call;
  const method = handler.validateAs?.(params) ?? call.method;
  const { calls } = target;
  const { receipts } = target.store.journal;
  const key = handler.apply && params.idempotencyKey;
  const fingerprint = key ? fingerprintOf(call) : '';
  if (key) {
    // A retry waits for the first attempt instead of queueing, and fails if that attempt fails.
    if (calls.inFlightByKey.has(key)) {
      releaseQueue();
      await calls.inFlightByKey.get(key);
    }
    // After a restart, a receipt is invalid if the keeper never received its operation.
    const reconciling = receipts.get(key)?.op !== undefined && target.whenOperationsReconciled();
    if (reconciling) await reconciling;
    const receipt = receipts.get(key);
    if (receipt && receipt.fingerprint !== fingerprint) throw idempotencyConflict();
    if (receipt) return { effect: receipt, replayed: true };
  }
  if (isSessionMethod(method)) requireValid(target, method);
  if (METHODS[method].effect === 'change' && target.host.disk.full) throw storageFull();
  requireInTime(deadline);
  const context: ApplyContext = {
    receipt: (result) => (key ? { receipts: [[key, { ...result, fingerprint }]] } : {}),
    voidReceipt: key ? { voided: [key] } : {},
    releaseQueue,
    signal,
    deadline,
  };
  const effect = handler.apply?.(target, params, context) ?? {};
  if (!(effect instanceof Promise) || !key) return { effect: await effect };
  calls.inFlightByKey.set(key, effect);
  return { effect: await effect.finally(() => calls.inFlightByKey.delete(key)) };
}

/** `bytes` is the request's size, which counts against the queue's bound. */
export async function dispatch(
  target: CallTarget,
  call: Call<HandledMethod>,
  bytes: number,
  context: ReplyContext,
): Promise<object> {
  const { calls, host, store } = target;
  const handler = host.runAs(store.id, () => target.handlerFor(call));
  if (!handler) throw wrongKindError(store.description.kind, call.method);
  const finish = calls.admit(bytes);
  try {
    const queued = calls.acquire();
    if (queued) await queued;
    let released = false;
    const releaseQueue = (): void => {
      if (!released) calls.release();
      released = true;
    };
    let reply: ReturnType<typeof handler.reply>;
    let applied: Applied;
    try {
      const { signal, deadline } = context;
      applied = await host.runAs(store.id, () =>
        applyOnce(target, call, handler, { releaseQueue, signal, deadline }),
      );
      // The reply starts before the next call does, so it sees the state that this effect left.
      reply = host.runAs(store.id, async () =>
        handler.reply(target, call.params, applied.effect, context),
      );
    } finally {
      releaseQueue();
    }
    return applied.replayed ? { ...(await reply), replayed: true } : await reply;
  } finally {
    finish();
  }
}
