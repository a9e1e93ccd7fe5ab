// Lets the main thread start, follow and end this node's sessions, as a client would.
import { codeOf } from '../../protocol/errors.js';
import type { Call, Params, Result } from '../../protocol/methods.js';
import { parseParams } from '../../protocol/parse-call.js';
import type { HandledMethod } from '../../session/handler.js';
import { hashOf } from '../../system/hash.js';
import { Notifier } from '../../system/timers.js';
import type { LocalSessions } from '../../workspace/host.js';
import type { Admission } from '../routing/admission.js';
import { ShardUnavailable } from '../shard/port-calls.js';
import type { ShardPool } from '../shard/shard-pool.js';

const RETRY_MS = 200;
const WAIT_MS = 60_000;
const TAIL_LINES = 20;

/** Functions, because these components are created after the workspaces that use this. */
interface Deps {
  shards(): Pick<ShardPool, 'shardFor' | 'facts'>;
  admission(): Pick<Admission, 'admit'>;
}

async function despiteRestarts<T>(work: () => Promise<T>): Promise<T> {
  for (; ; await new Notifier().wait(RETRY_MS)) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ShardUnavailable)) throw error;
    }
  }
}

export function localSessions({ shards, admission }: Deps): LocalSessions {
  /** Returns `undefined` if the session does not exist. */
  async function call<Name extends HandledMethod>(
    method: Name,
    params: Params<Name> & { sessionId: string },
  ): Promise<Result<Name> | undefined> {
    const { sessionId } = params;
    // `parseParams` returns a call of the method that it was given.
    const parsed = parseParams(method, { ...params }) as Call<HandledMethod>;
    const result = await despiteRestarts(() =>
      shards()
        .shardFor(sessionId)
        .whenReady(0, (calls) => calls.ask('invoke', sessionId, parsed)),
    ).catch((error: unknown) => {
      if (codeOf(error) !== 'session_not_found') throw error;
    });
    // Each handler returns the result that the method table declares for it.
    return result as Result<Name> | undefined;
  }

  return {
    facts: async (sessionId) => (await despiteRestarts(() => shards().facts([sessionId])))[0],

    async startTerminal(owner, key, params, binding) {
      // As above.
      const start = parseParams('terminal.start', { ...params }) as Call<'terminal.start'>;
      const hash = hashOf(key);
      const admitted = await despiteRestarts(() =>
        admission().admit(
          owner,
          start,
          { hash, fingerprint: hash },
          { bytes: 0, internal: { binding } },
        ),
      );
      return 'sessionId' in admitted ? admitted.sessionId : '';
    },

    async waitForEnd(sessionId) {
      let waited;
      do
        waited = await call('terminal.wait', {
          sessionId,
          until: { kind: 'exit' },
          timeoutMs: WAIT_MS,
        });
      while (waited?.outcome.kind === 'timeout');
      const page = await call('terminal.read', { sessionId, tailLines: TAIL_LINES, peek: true });
      const { exitCode, endedByClose } = waited?.session ?? {};
      // A program may catch the signal of a close, and exit with any code.
      return {
        exitCode: endedByClose && exitCode !== 0 ? undefined : exitCode,
        output: page?.text ?? '',
      };
    },

    close: async (sessionId) => void (await call('session.close', { sessionId })),
    delete: async (sessionId) => void (await call('session.delete', { sessionId })),
  };
}
