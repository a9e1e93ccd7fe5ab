// `holdfast open`: logs a browser in to the web console.
import { spawn } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { Option } from 'commander';
import type { Role } from '../../protocol/admin-methods.js';
import { findProgram } from '../../system/find-program.js';
import { UsageError, type CliCommand } from './shared/command.js';
import { createConsoleLoginUrl } from './shared/console-login.js';
import { parseDuration } from '../options/option-values.js';

interface Options {
  print?: boolean;
  role?: Role;
  ttl?: number;
  gateway?: string;
}

/** By way of a file that only this user can read, since a program's arguments are there for all to see. */
function showInBrowser(address: string, directory: string): void {
  const { PATH, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const onMac = process.platform === 'darwin';
  const opener =
    (onMac || DISPLAY || WAYLAND_DISPLAY) && findProgram(onMac ? 'open' : 'xdg-open', PATH);
  if (!opener) return;
  const file = `${directory}/login.html`;
  const escaped = address.replace(/[&"<]/g, (each) => `&#${each.charCodeAt(0)};`);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  rmSync(file, { force: true });
  writeFileSync(file, `<meta http-equiv="refresh" content="0;url=${escaped}">\n`, { mode: 0o600 });
  // The address has been printed, which is all that is needed if this fails.
  spawn(opener, [file], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}

export const open: CliCommand<Options> = {
  usage: 'open [session]',
  summary: 'open the web console, by an address that logs in once',
  details:
    'The address is printed too. It is good for ten minutes. Through a gateway, this needs an admin token.',
  examples: [
    'holdfast open',
    'holdfast open build',
    'holdfast open --print --role approver --as human:sam',
  ],
  configure(command) {
    command
      .option('--print', 'only print the address')
      .addOption(
        new Option('--role <role>', 'what the login may do (default: admin)').choices([
          'viewer',
          'approver',
          'operator',
          'admin',
        ]),
      )
      .option('--ttl <time>', 'how long the login lasts (default: 30d)', parseDuration)
      .option('--gateway <url>', 'where the browser reaches a gateway, if not where this does');
  },
  async run(context, [target], { print, role, ttl, gateway }) {
    if (gateway !== undefined && !/^https?:\/\/[^\s#?]+$/.test(gateway))
      throw new UsageError('--gateway takes a URL like https://host:7433.');
    const [client, { url, home }] = [await context.client(), await context.settings()];
    const gatewayUrl = gateway ?? url ?? (await context.local()).status().gatewayUrl;
    if (!gatewayUrl) throw new UsageError('No gateway runs here. Name one with --gateway.');
    const place = target === undefined ? '' : `&session=${(await context.session(target)).id}`;
    const consoleUrl =
      (await createConsoleLoginUrl(client, gatewayUrl, {
        role,
        ttlMs: ttl,
        name: context.as?.id,
      })) + place;
    await context.print({ consoleUrl }, consoleUrl);
    if (!print && !context.json) showInBrowser(consoleUrl, home);
  },
};
