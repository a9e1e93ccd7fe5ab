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
export function checkPlace(params: Record<string, unknown>): string | undefined {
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

export const fromCopies = {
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

/** How a query affects others all the same: always, or with these params. A viewer may not. */
type Meddling = true | string[];

/** What a row says besides its schemas. The gateway guards a method by this. */
interface Traits {
  summary: string;
  effect: Effect;
  hasSideEffects?: Meddling;
  /** With some params a change only looks, which a viewer may do. */
  isReadOnly?: (params: Record<string, unknown>) => boolean;
  /** It shows more than the session itself, so a link that can't drive the session may not. */
  notForSharing?: true;
  /** It changes more than the session itself, so no link to that may call it. */
  beyondSession?: true;
  /** A change that the role `approver` may make. */
  forApprovers?: true;
}

export interface Method<Params extends z.ZodRawShape, Result extends z.ZodRawShape> extends Traits {
  params: z.ZodObject<Params & typeof commonParams, z.core.$strict>;
  result: z.ZodObject<Result & typeof commonResult>;
}

export function method<Params extends z.ZodRawShape, Result extends z.ZodRawShape>({
  check,
  ...row
}: Traits & {
  params: Params;
  result: Result;
  /** A rule across params. Gives the complaint, if there is one. */
  check?: (params: Partial<Record<keyof Params, unknown>>) => string | undefined;
}): Method<Params, Result> {
  const params = z.strictObject({ ...row.params, ...commonParams }).superRefine((given, issues) => {
    // The generic shape hides from the compiler that `given` has these keys.
    const message = check?.(given as Partial<Record<keyof Params, unknown>>);
    if (message) issues.addIssue({ code: 'custom', message });
  });
  const result = z.object({ ...row.result, ...commonResult });
  return { ...row, params, result };
}
