// `holdfast token`: creates, lists and revokes gateway tokens.
import { Option } from 'commander';
import type { Role, TokenFacts } from '../../protocol/admin-methods.js';
import { suggestValues } from '../completion/suggested-values.js';
import { table } from '../io/table.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

interface Options {
  owner?: string;
  role?: Role;
  session?: string;
  ttl?: number;
}

async function create(
  context: Context,
  { owner: given, role, session, ttl }: Options,
): Promise<void> {
  const client = await context.client();
  const owner = given ?? client.owner;
  const sessionId =
    session && (/^\w+_[0-9a-f]{32}$/.test(session) ? session : (await context.session(session)).id);
  for (;;) {
    const created = await client.call('token.create', {
      owner,
      role,
      sessionId,
      ttlMs: ttl,
      as: context.as?.kind,
      name: context.as?.id,
    });
    if (created.token) return context.print(created, created.token);
    // The reply with the secret was lost, and a retry does not repeat it. Revoke that token and try
    // again.
    await client.call('token.revoke', { tokenId: created.tokenId });
  }
}

async function list(context: Context, { owner }: Options): Promise<void> {
  const client = await context.client();
  const tokens: TokenFacts[] = [];
  let page: string | undefined;
  do {
    const listed = await client.call('token.list', { owner, page });
    tokens.push(...listed.tokens);
    page = listed.nextPage;
  } while (page);
  const rows = tokens.map(({ tokenId, owner, role, caller, sessionId = '-', expiresAt }) => [
    ...[tokenId, owner, role, `${caller.kind}:${caller.id}`],
    ...[expiresAt ? new Date(expiresAt).toISOString() : 'never', sessionId],
  ]);
  await context.print(
    { tokens },
    table([['ID', 'OWNER', 'ROLE', 'CALLER', 'EXPIRES', 'SESSION'], ...rows]),
  );
}

async function logOut(context: Context): Promise<void> {
  if (!(await context.settings()).url)
    throw new UsageError('logout needs a gateway and a token. Pass --url, and set HOLDFAST_TOKEN.');
  const client = await context.client();
  await client.logOut();
  await context.print({ tokenId: client.login?.tokenId });
}

export const token: CliCommand<Options> = {
  usage: 'token <action> [tokenId]',
  summary: 'create, list or revoke gateway tokens',
  details:
    'Actions: create, list, revoke, logout. A new token is printed once; only its hash is stored. --owner sets whose sessions it can access, and --as whether a human or an agent uses it. "logout" revokes the token in use, whatever its role.',
  examples: [
    'holdfast token create --owner alice --as human',
    'holdfast token create --role viewer --session build --ttl 1h',
    'holdfast token revoke 3f9a12c45b7e',
    'holdfast token logout --url https://host:7433',
  ],
  configure(command) {
    suggestValues(command, 'action', ['create', 'list', 'revoke', 'logout']);
    command
      .addOption(
        new Option('--role <role>', 'role of the token (default: operator)').choices([
          'viewer',
          'approver',
          'operator',
          'admin',
        ]),
      )
      .option('--session <session>', 'restrict the token to this session')
      .option('--ttl <time>', 'expire the token after this long', parseDuration);
  },
  async run(context, [action, id], options) {
    if (action === 'create' && !id) return create(context, options);
    if (action === 'list' && !id) return list(context, options);
    if (action === 'logout' && !id) return logOut(context);
    if (action !== 'revoke' || !id)
      throw new UsageError('Use "create", "list", "logout" or "revoke TOKEN_ID".');
    // Accept a whole token as well as its id.
    const tokenId = /^hf_(\w{12})_/.exec(id)?.[1] ?? id;
    await context.print(await (await context.client()).call('token.revoke', { tokenId }));
  },
};
