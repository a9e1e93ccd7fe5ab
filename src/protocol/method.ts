// What one row of the table of methods holds, and the params that several rows share.
import * as z from 'zod';
import { isSessionId } from './names.js';
import { caller } from './caller.js';
import { sessionFacts, terminalFacts } from './session.js';
import { name, systemText } from './text.js';
import { relativePath, workspaceId } from './workspace.js';

export { name, systemText };

export const title = z.string().max(1024);
export const count = z.number().int().min(0);
export const positive = z.number().int().min(1);

export const expectedRevision = count.describe(
  'The call is refused if the revision is another by now.',
);
export const directory = systemText
  .min(1)
  .max(4096)
  .optional()
  .describe("By default the home directory, or the operator's first root.");

export const environment = z.record(systemText.regex(/^[^=]+$/), systemText);

export const callerEnv = environment
  .optional()
  .describe(
    "The caller's own variables. Login files and `env` win over them, and a sandbox gets none of them.",
  );

export const labels = z
  .record(z.string().min(1).max(128), z.string().max(256))
  .refine((given) => Object.keys(given).length <= 32, 'at most 32 labels are allowed');

export const commonParams = {
  idempotencyKey: z
    .string()
    .min(1)
    .max(128)
    .optional()
    .describe('A repeat has no second effect, and answers with `replayed: true`.'),
  caller: caller
    .optional()
    .describe(
      'Who is calling: by default an agent named like the owner. Over NATS it is taken on trust.',
    ),
  requestId: z
    .string()
    .min(1)
    .max(128)
    .optional()
    .describe('Lets `session.abort` end this call while it waits.'),
};

export const creationParams = {
  name: name
    .refine((given) => !isSessionId(given), 'must not look like a session id')
    .optional()
    .describe("Unique among the owner's unfinished sessions."),
  title: title.optional().describe('By default the name, or else the command or the prompt.'),
  labels: labels.optional(),
  node: name.optional().describe('The node that must run it.'),
  sandbox: name
    .optional()
    .describe('The profile of a [sandbox](security.md#the-sandbox) to run it in.'),
  nodeLabels: labels.optional().describe('Labels that its node must have.'),
  workspaceId: workspaceId.optional().describe('Starts it in this workspace, in place of `cwd`.'),
  cwdRelative: relativePath.optional().describe('A directory inside that workspace.'),
};

/** The rule across the params that say where a session starts. */
export function checkStartLocation(params: Record<string, unknown>): string | undefined {
  if (params.workspaceId !== undefined)
    return params.cwd === undefined ? undefined : 'with workspaceId, give cwdRelative and not cwd';
  const stray = ['cwdRelative', 'worktree', 'extensionPins'].find(
    (each) => params[each] !== undefined,
  );
  return stray && `${stray} needs workspaceId`;
}

/** The param of a method that acts on one session. */
export const target = {
  sessionId: name.describe('Its id or its name. The direct NATS path takes only the id.'),
};

export const withSession = { session: sessionFacts };
export const withTerminal = { session: terminalFacts };

export const mayBeIncomplete = {
  incomplete: z
    .boolean()
    .optional()
    .describe('A node [is away](operations.md#when-a-node-is-silent), and may know more.'),
};

const commonResult = { replayed: z.boolean().optional() };

/**
 * - `query` changes nothing, and ignores an idempotency key.
 * - `change` and `create` act once for a key, and are refused while the disk is full.
 * - `relief` is a change that works on a full disk, since it is how room is made.
 * - `admin` is about no one owner, and is for operators.
 */
type Effect = 'query' | 'change' | 'relief' | 'create' | 'admin';

/**
 * When a session's chart accepts a method. The name's prefix gives the kind of session: `terminal.*`
 * is for terminals, `session.*` for both kinds, and the rest for agents.
 * - `always`: as long as the session exists.
 * - `notQuarantined`: unless the session is quarantined.
 * - `healthy`: as long as its journal is readable.
 * - `running`: while it is healthy and running.
 * - `open`: while it is healthy and running, and is not being closed.
 * - `chart`: machines/session.ts has a transition of its own for the method.
 */
export type Validity = 'always' | 'notQuarantined' | 'healthy' | 'running' | 'open' | 'chart';

/** What the SDK needs to know about a method. */
export interface ClientTraits {
  /** It can take up to 30 s with no timeout param, as when it waits out a grace period or runs git. */
  slow?: true;
  /** `session.abort` can end it, though it has no `until` or `waitMs`. */
  abortable?: true;
  /** It must not overtake an earlier `terminal.write` of the same client. */
  afterWrites?: true;
  /** Its params can exceed a NATS message, and are then uploaded with `blob.put`. */
  takesBlobs?: true;
}

/** Everything about a method besides its schemas. Each trait's absence is the safe default. */
interface Traits<Param = string> extends ClientTraits {
  summary: string;
  effect: Effect;
  /** It is valid only in a session with a PTY. */
  needsPty?: true;
  /** A query that affects other callers: always, or with these params. Viewers may not do that. */
  hasSideEffects?: true | Param[];
  /** A change that is read-only with some params, which viewers may then use. */
  isReadOnly?: (params: Record<string, unknown>) => boolean;
  /** It shows more than the session itself, so a read-only link may not call it. */
  notForSharing?: true;
  /** It changes more than the session itself, so no link may call it. */
  beyondSession?: true;
  /** A change that the role `approver` may make. */
  forApprovers?: true;
  /** A hosted agent may call it on its own tasks, with `sessionId` and these params only. */
  agentParams?: Param[];
  /** Replicas answer it as soon as the session's node is `unreachable`, or only once that is `forgotten`. */
  fromReplicas?: 'unreachable' | 'forgotten';
  /** Its input may be a password, so not even a hash of that is stored. */
  secretInput?: true;
}

export interface Method<
  Params extends z.ZodRawShape,
  Result extends z.ZodRawShape,
  Valid extends Validity | undefined,
> extends Traits {
  /** Set for each method that a session handles. */
  validWhen: Valid;
  params: z.ZodObject<Params & typeof commonParams, z.core.$strict>;
  result: z.ZodObject<Result & typeof commonResult>;
}

type Row<Params, Result, Valid> = Traits<NoInfer<keyof Params & string>> & {
  validWhen?: Valid;
  params: Params;
  result: Result;
  /** A rule across params. Returns the error message, if they break it. */
  check?: (params: Partial<Record<keyof Params, unknown>>) => string | undefined;
};

export function method<
  Params extends z.ZodRawShape,
  Result extends z.ZodRawShape,
  Valid extends Validity | undefined = undefined,
>({
  check,
  validWhen,
  ...row
}: Row<Params, Result, Valid> &
  NoInfer<Params extends typeof target ? { validWhen: Validity } : unknown>): Method<
  Params,
  Result,
  NoInfer<Valid>
> {
  const params = z.strictObject({ ...row.params, ...commonParams }).superRefine((given, issues) => {
    // The generic shape hides from the compiler that `given` has these keys.
    const message = check?.(given as Partial<Record<keyof Params, unknown>>);
    if (message) issues.addIssue({ code: 'custom', message });
  });
  const result = z.object({ ...row.result, ...commonResult });
  // Without `validWhen`, `Valid` is `undefined`.
  return { ...row, validWhen: validWhen as Valid, params, result };
}
