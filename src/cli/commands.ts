// The table of the CLI's commands, in the order of its help. Each loads the heavy parts itself.
import type { CliCommand } from './command.js';
import { attach } from './commands/attach.js';
import { call } from './commands/call.js';
import { close } from './commands/close.js';
import { doctor } from './commands/doctor.js';
import { down } from './commands/down.js';
import { events } from './commands/events.js';
import { logs } from './commands/logs.js';
import { ls } from './commands/ls.js';
import { rm } from './commands/rm.js';
import { run } from './commands/run.js';
import { send } from './commands/send.js';
import { signal } from './commands/signal.js';
import { start } from './commands/start.js';
import { status } from './commands/status.js';
import { supervisor } from './commands/supervisor.js';
import { up } from './commands/up.js';
import { wait } from './commands/wait.js';

export const COMMANDS: CliCommand[] = [
  run,
  start,
  ls,
  attach,
  logs,
  send,
  wait,
  signal,
  close,
  rm,
  events,
  call,
  up,
  down,
  status,
  doctor,
  supervisor,
];
