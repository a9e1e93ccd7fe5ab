// Defines one row of the method table, and the params that several methods share.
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
  'The revision that the caller last saw. The call is rejected if the current revision differs.',
);
export const directory = systemText
  .min(1)
  .max(4096)
  .optional()
  .describe(
    "The working directory. Defaults to the home directory, or to the first of the operator's roots.",
  );

export const environment = z.record(systemText.regex(/^[^=]+$/), systemText);

export const callerEnv = environment
  .optional()
  .describe(
    "The caller's own environment variables. Login files and `env` override them, and a sandbox receives none of them.",
  );

export const labels = z
  .record(z.string().min(1).max(128), z.string().max(256))
  .refine((value) => Object.keys(value).length <= 32, 'at most 32 labels are allowed');

export const commonParams = {
  idempotencyKey: z
    .string()
    .min(1)
    .max(128)
    .optional()
    .describe(
      'Makes retries safe. A call repeated with the same key has no second effect, and returns `replayed: true`.',
    ),
  caller: caller
    .optional()
    .describe(
      'Who is calling. Defaults to an agent named after the owner. Over NATS it is not verified.',
    ),
  requestId: z
    .string()
    .min(1)
    .max(128)
    .optional()
    .describe('An id that `session.abort` can use to end this call while it waits.'),
};

export const sessionName = name.refine(
  (value) => !isSessionId(value),
  'must not look like a session id',
);

export const creationParams = {
  name: sessionName
    .optional()
    .describe("The session's name. It must be unique among the owner's unfinished sessions."),
  title: title
    .optional()
    .describe("The session's title. Defaults to the name, or else to the command or the prompt."),
  labels: labels.optional(),
  node: name.optional().describe('The node that must run the session.'),
  sandbox: name
    .optional()
    .describe('The [sandbox](security.md#the-sandbox) profile to run the session in.'),
  nodeLabels: labels.optional().describe("Labels that the session's node must have."),
  workspaceId: workspaceId
    .optional()
    .describe('Starts the session in this workspace. Use it instead of `cwd`.'),
  cwdRelative: relativePath
    .optional()
    .describe('The working directory, relative to the workspace.'),
};

/** Validates the params that say where a session starts. Returns the error message, if any. */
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
  sessionId: name.describe("The session's id or name. The direct NATS path accepts only the id."),
};

/** The param of a wait that can return a result. */
export const peekResult = z
  .boolean()
  .optional()
  .describe('Leaves the result [in the inbox](inbox.md#results-that-a-caller-receives).');

export const withSession = { session: sessionFacts };
export const withTerminal = { session: terminalFacts };

export const mayBeIncomplete = {
  incomplete: z
    .boolean()
    .optional()
    .describe(
      'Set if a node [is unreachable](operations.md#when-a-node-is-silent), so the result may be missing data.',
    ),
};

const commonResult = { replayed: z.boolean().optional() };

/**
 * - `query` changes nothing, and ignores an idempotency key.
 * - `change` and `create` are idempotent for a key, and are rejected while the disk is full.
 * - `relief` is a change that still works on a full disk, since it may be needed to free space.
 * - `admin` concerns no single owner, and is for operators.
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
  /**
   * The call can take up to 30 s without a timeout param, e.g. for a grace period or to run git.
   */
  slow?: true;
  /** `session.abort` can end the call, even though it has no `until` or `waitMs`. */
  abortable?: true;
  /** The call must not overtake an earlier `terminal.write` from the same client. */
  afterWrites?: true;
  /** The params can exceed one NATS message, and are then uploaded with `blob.put`. */
  takesBlobs?: true;
}

/** Everything about a method besides its schemas. Each trait's absence is the safe default. */
interface Traits<Param = string> extends ClientTraits {
  summary: string;
  effect: Effect;
  /** The method is valid only in a session with a PTY. */
  needsPty?: true;
  /** A query that affects other callers: always, or with these params. Viewers may not do that. */
  hasSideEffects?: true | Param[];
  /** A change that is read-only with some params, which viewers may then use. */
  isReadOnly?: (params: Record<string, unknown>) => boolean;
  /** The method reveals more than the session itself, so a read-only link may not call it. */
  notForSharing?: true;
  /** The method, or these of its params, change more than the session, so no link may use them. */
  beyondSession?: true | string[];
  /** A change that the role `approver` may make. */
  forApprovers?: true;
  /**
   * A hosted agent may call the method on its own tasks, with `sessionId` and these params only.
   */
  agentParams?: Param[];
  /**
   * When replicas serve the call: once the session's node is `unreachable`, or only once it is
   * `forgotten`.
   */
  fromReplicas?: 'unreachable' | 'forgotten';
  /** The input may be a password, so not even its hash is stored. */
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
  /** Validates the params together. Returns the error message, if any. */
  check?: (params: Partial<Record<keyof Params, unknown>>) => string | undefined;
};

/** Makes the compiler report a row that has a required `sessionId` but no `validWhen`. */
type RequireValidity<Params, Valid> = [Params, Valid] extends [typeof target, undefined]
  ? { 'validWhen, which a method on a session needs': never }
  : unknown;

export function method<
  Params extends z.ZodRawShape,
  Result extends z.ZodRawShape,
  Valid extends Validity | undefined = undefined,
>({
  check,
  validWhen,
  ...row
}: Row<Params, Result, Valid> & NoInfer<RequireValidity<Params, Valid>>): Method<
  Params,
  Result,
  NoInfer<Valid>
> {
  const params = z.strictObject({ ...row.params, ...commonParams }).superRefine((value, issues) => {
    // The generic shape hides from the compiler that `value` has these keys.
    const message = check?.(value as Partial<Record<keyof Params, unknown>>);
    if (message) issues.addIssue({ code: 'custom', message });
  });
  const result = z.object({ ...row.result, ...commonResult });
  // Without `validWhen`, `Valid` is `undefined`.
  return { ...row, validWhen: validWhen as Valid, params, result };
}
