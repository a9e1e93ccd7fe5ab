// `holdfast send`: sends input to a session, and optionally waits for a condition.
import { waitForAgentStart } from '../../client/agent-start.js';
import type { SessionParams } from '../../client/session-handle.js';
import { exitCodeOfReadiness } from '../io/exit-codes.js';
import { readSecret } from '../io/read-secret.js';
import { UsageError } from '../io/usage-error.js';
import { writeWithBackpressure } from '../io/write-with-backpressure.js';
import { collectValues } from '../options/option-values.js';
import { addWaitOptions, conditionsOf, type WaitOptions } from '../options/wait-options.js';
import type { CliCommand } from './common/command.js';

const AGENT_START_MS = 60_000;

interface Options extends WaitOptions {
  enter?: boolean;
  key?: string[];
  paste?: boolean;
  answer?: boolean;
  stdin?: boolean;
  secret?: boolean;
  force?: boolean;
  eof?: boolean;
}

export const send: CliCommand<Options> = {
  usage: 'send <session> [text...]',
  summary: 'type text or press keys in a session',
  details:
    'Sends the text and Enter, then any keys, then end-of-file. If the text starts with a dash, put it after "--".\n\nText for a coding agent waits until the agent has started, and is refused while it shows a dialog. Answer a dialog with --key or --answer.',
  examples: [
    "holdfast send shell 'make test' --match PASS --timeout 5m",
    'holdfast send shell --key ctrl+c',
    "holdfast send claude 'Fix the tests' --idle --blocked",
    'pass show server | holdfast send shell --secret',
    'holdfast send job --stdin --eof < input.txt',
  ],
  configure(command) {
    command
      .option('--enter', 'press Enter after the text (default, unless --key is used)')
      .option('--no-enter', 'do not press Enter')
      .option(
        '-k, --key <name>',
        'press a key, such as escape, arrow_up or ctrl+c (repeatable)',
        collectValues,
      )
      .option('--paste', 'paste the text instead of typing it')
      .option('--answer', 'answer one question: press Enter only if it still waits for that')
      .option('--stdin', 'send stdin unchanged')
      .option('--secret', 'answer a password prompt with a line read from stdin, without echo')
      .option('--force', 'allow --secret in raw mode, such as over ssh')
      .option('--eof', 'send end-of-file');
    addWaitOptions(command);
  },
  async run(context, [target, ...words], options) {
    const text = words.join(' ');
    const inputs: SessionParams<'terminal.write'>[] = [];
    if (options.force && !options.secret) throw new UsageError('--force needs --secret.');
    const { answer, paste, key } = options;
    if (answer && (!/^[^\r\n]+$/.test(text) || paste || key || options.enter === false))
      throw new UsageError('--answer needs one line of text, and no --paste, --key or --no-enter.');
    if (options.secret) {
      if (words.length > 0 || options.stdin) {
        throw new UsageError(
          "--secret takes no text and no --stdin. It reads the secret from stdin, so that other users can't see it.",
        );
      }
      const { enter = true, force } = options;
      inputs.push({ text: await readSecret(), secret: true, enter, force });
    } else if (words.length > 0) {
      const enter = options.enter ?? (!options.key && !/[\r\n]$/.test(text));
      const newlineIsEnter = (options.enter === undefined && !options.key && !enter) || undefined;
      if (!paste) inputs.push({ text, enter, newlineIsEnter, answer });
      else inputs.push({ paste: text, enter });
    } else if (options.enter) inputs.push({ enter: true });
    if (options.key) inputs.push({ keys: options.key });
    if (options.eof) inputs.push({ eof: true });
    if (inputs.length === 0 && !options.stdin)
      throw new UsageError('Nothing to send. Pass text, --key, --stdin, --secret or --eof.');
    if (words.length > 0 && options.stdin)
      throw new UsageError('Pass either text or --stdin, not both.');

    const session = await context.terminal(target);
    if (words.length > 0 && !answer)
      await waitForAgentStart(session, { timeoutMs: options.timeout ?? AGENT_START_MS });
    const from = session.facts.cursor;
    let acceptedBytes = 0;
    for await (const chunk of options.stdin ? process.stdin : []) {
      await writeWithBackpressure(session, chunk);
      acceptedBytes += chunk.length;
    }
    for (const input of inputs) acceptedBytes += (await session.write(input)).acceptedBytes;
    const until = conditionsOf(options);
    const outcome =
      until && (await session.wait(until, { from, timeoutMs: options.timeout ?? Infinity }));
    await context.print({ acceptedBytes, outcome, session: session.facts }, outcome?.match);
    return outcome && exitCodeOfReadiness(context, outcome, session.facts, until);
  },
};
