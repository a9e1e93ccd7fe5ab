// `holdfast up`: runs the local services, here or in the background.
import { Option } from 'commander';
import type { DaemonMessage } from '../../local/local-services.js';
import { SERVICES, type Service } from '../../local/services-record.js';
import { messageOf } from '../../protocol/errors.js';
import { closeInheritedDescriptors } from '../../system/inherited-descriptors.js';
import type { CliCommand } from './shared/command.js';
import { createConsoleLoginUrl } from './shared/console-login.js';
import type { Context } from './shared/context.js';
import { stopSignal } from '../io/stop-signal.js';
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
          `No login to the console was made. ${messageOf(error)} "holdfast open" makes one.`,
        ),
    ));
  await printStatus(context, consoleUrl);
}

async function runHere(context: Context, { only, asDaemon }: Options): Promise<void> {
  const signal = stopSignal();
  const tell = (message: DaemonMessage): boolean =>
    process.stdout.write(`${JSON.stringify(message)}\n`);
  const say = asDaemon ? (message: string) => tell({ say: message }) : context.notify;
  const onReady = (): void => {
    if (asDaemon) return void tell({ done: true });
    // Anything but a terminal is likely a log, which others may read, or nobody.
    (process.stdout.isTTY ? printWithLogin(context) : printStatus(context)).catch(() => {});
    if (!process.stdout.isTTY) say('"holdfast open" logs a browser in to the console.');
    say('Ready. Ctrl-C stops the services, and sessions go on.');
  };
  process.title = 'holdfast up';
  if (asDaemon) closeInheritedDescriptors();
  try {
    const { runServices } = await import('../../local/run-services.js');
    const other = await runServices(await context.settings(), { only, signal, say, onReady });
    if (other && !asDaemon)
      throw new Error(
        `The services are already up (pid ${other.pid}). "holdfast down" stops them.`,
      );
    if (asDaemon) tell(other ? { done: true } : { error: 'they were stopped' });
  } catch (error) {
    if (asDaemon) tell({ error: messageOf(error) });
    throw error;
  }
}

export const up: CliCommand<Options> = {
  usage: 'up',
  summary: 'run the services, and restart any that dies',
  details:
    'They are a private NATS server, unless --nats names one, the supervisor and the gateway. Other commands start them when they are not up.',
  examples: ['holdfast up', 'holdfast up -d', 'holdfast up --restart'],
  configure(command) {
    command
      .option('-d, --detach', 'run them in the background')
      .option('--restart', 'stop them first, as after an upgrade; sessions go on (implies -d)')
      .addOption(new Option('--only <service>', 'run just this one').choices(SERVICES))
      .addOption(new Option('--as-daemon').hideHelp());
  },
  async run(context, _, options) {
    if (!options.detach && !options.restart) return runHere(context, options);
    const local = await context.local();
    if (options.restart) await local.restart(options.only);
    else if (local.running())
      context.notify(local.outdatedNotice() ?? 'The services are already up.');
    await local.ensure({ only: options.only });
    await printWithLogin(context);
  },
};
