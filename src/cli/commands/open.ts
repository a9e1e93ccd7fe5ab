// `holdfast open`: logs a browser in to the web console.
import { spawn } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { Option } from 'commander';
import type { Role } from '../../protocol/admin-methods.js';
import { findProgram } from '../../system/find-program.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';
import { createConsoleLoginUrl } from './common/console-login.js';

interface Options {
  print?: boolean;
  role?: Role;
  ttl?: number;
  gateway?: string;
}

/** Passes the URL through a private file, because other users can see a program's arguments. */
function showInBrowser(loginUrl: string, directory: string): void {
  const { PATH, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const onMac = process.platform === 'darwin';
  const opener =
    (onMac || DISPLAY || WAYLAND_DISPLAY) && findProgram(onMac ? 'open' : 'xdg-open', PATH);
  if (!opener) return;
  const file = `${directory}/login.html`;
  const escaped = loginUrl.replace(/[&"<]/g, (each) => `&#${each.charCodeAt(0)};`);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  rmSync(file, { force: true });
  writeFileSync(file, `<meta http-equiv="refresh" content="0;url=${escaped}">\n`, { mode: 0o600 });
  // A failure is harmless, since the URL has been printed.
  spawn(opener, [file], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}

export const open: CliCommand<Options> = {
  usage: 'open [session]',
  summary: 'open the web console in a browser',
  purpose: 'read',
  details:
    'Also prints the login URL, which works once and expires after ten minutes. With --url, this needs an admin token.',
  examples: [
    'holdfast open',
    'holdfast open build',
    'holdfast open --print --role approver --as human:sam',
  ],
  configure(command) {
    command
      .option('--print', 'print the URL without opening a browser')
      .addOption(
        new Option('--role <role>', 'role of the login (default: admin)').choices([
          'viewer',
          'approver',
          'operator',
          'admin',
        ]),
      )
      .option('--ttl <time>', 'how long the login lasts (default: 30d)', parseDuration)
      .option('--gateway <url>', "gateway URL for the browser, if it differs from this command's");
  },
  async run(context, [target], { print, role, ttl, gateway }) {
    if (gateway !== undefined && !/^https?:\/\/[^\s#?]+$/.test(gateway))
      throw new UsageError('--gateway must be a URL like https://host:7433.');
    const [client, { url, home }] = [await context.client(), await context.settings()];
    const gatewayUrl = gateway ?? url ?? (await context.local()).status().gatewayUrl;
    if (!gatewayUrl)
      throw new UsageError('No gateway is running here. Pass its URL with --gateway.');
    const sessionFragment =
      target === undefined ? '' : `&session=${(await context.session(target)).id}`;
    const consoleUrl =
      (await createConsoleLoginUrl(client, gatewayUrl, {
        role,
        ttlMs: ttl,
        name: context.as?.id,
      })) + sessionFragment;
    await context.print({ consoleUrl }, consoleUrl);
    if (!print && !context.json) showInBrowser(consoleUrl, home);
  },
};
