// `holdfast up`: runs the local services, in the foreground or the background.
import { Option } from 'commander';
import type { DaemonMessage } from '../../local/local-services.js';
import { SERVICES, type Service } from '../../local/services-record.js';
import { messageOf } from '../../protocol/errors.js';
import { closeInheritedDescriptors } from '../../system/inherited-descriptors.js';
import { errorText } from '../io/error-text.js';
import { stopSignal } from '../io/stop-signal.js';
import type { CliCommand } from './common/command.js';
import { createConsoleLoginUrl } from './common/console-login.js';
import type { Context } from './common/context.js';
import { printStatus } from './status.js';

interface Options {
  detach?: boolean;
  restart?: boolean;
  only?: Service;
  asDaemon?: boolean;
}

const LOGIN_RETRY_MS = 5000;

async function printWithLogin(context: Context): Promise<void> {
  const { gatewayUrl } = (await context.local()).status();
  const login = async (url: string): Promise<string> => {
    const { connectWith } = await import('../../client/connect.js');
    const settings = { ...(await context.settings()), url: undefined };
    const client = await connectWith(settings, {
      retryForMs: LOGIN_RETRY_MS,
      startServices: false,
    });
    return createConsoleLoginUrl(client, url).finally(() => client.close());
  };
  const consoleUrl =
    gatewayUrl &&
    (await login(gatewayUrl).catch(
      (error: unknown) =>
        void context.notify(
          `Could not create a console login. ${errorText(error)} Try "holdfast open".`,
        ),
    ));
  await printStatus(context, consoleUrl);
}

async function runInThisProcess(context: Context, { only, asDaemon }: Options): Promise<void> {
  const signal = stopSignal();
  const report = (message: DaemonMessage): boolean =>
    process.stdout.write(`${JSON.stringify(message)}\n`);
  const onNotice = asDaemon ? (message: string) => report({ notice: message }) : context.notify;
  const onReady = (): void => {
    if (asDaemon) return void report({ done: true });
    // Print a login URL only to a terminal: any other stdout is probably a log that others can
    // read. A failure to print must not stop the services.
    (process.stdout.isTTY ? printWithLogin(context) : printStatus(context)).catch(() => {});
    if (!process.stdout.isTTY) onNotice('To open the web console, run "holdfast open".');
    onNotice('Ready. Ctrl-C stops the services; sessions keep running.');
  };
  process.title = 'holdfast up';
  if (asDaemon) closeInheritedDescriptors();
  try {
    const { runServices } = await import('../../local/run-services.js');
    const other = await runServices(await context.settings(), { only, signal, onNotice, onReady });
    if (other && !asDaemon)
      throw new Error(
        `The services are already running (pid ${other.pid}). Stop them with "holdfast down".`,
      );
    if (asDaemon) report(other ? { done: true } : { error: 'they were stopped' });
  } catch (error) {
    if (asDaemon) report({ error: messageOf(error) });
    throw error;
  }
}

export const up: CliCommand<Options> = {
  usage: 'up',
  summary: 'run the local services and restart them if they crash',
  details:
    'The services are the supervisor, the gateway and a private NATS server (unless you pass --nats). Other commands start them automatically when needed.',
  examples: ['holdfast up', 'holdfast up -d', 'holdfast up --restart'],
  configure(command) {
    command
      .option('-d, --detach', 'run in the background')
      .option(
        '--restart',
        'restart the services, as after an upgrade; sessions keep running (implies -d)',
      )
      .addOption(new Option('--only <service>', 'run only this service').choices(SERVICES))
      .addOption(new Option('--as-daemon').hideHelp());
  },
  async run(context, _, options) {
    if (!options.detach && !options.restart) return runInThisProcess(context, options);
    const local = await context.local();
    if (options.restart) await local.restart(options.only);
    else if (local.running())
      context.notify(local.outdatedNotice() ?? 'The services are already running.');
    await local.ensure({ only: options.only });
    await printWithLogin(context);
  },
};
