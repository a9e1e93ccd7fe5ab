// What resolving an argument, such as a workspace's name, needs from the running command.
import type { Client } from '../../client/client.js';
import type { Notices } from '../io/output.js';

export interface Lookup extends Notices {
  client(): Promise<Client>;
  /** Whether sessions run on this machine, so that local paths and the environment apply to them. */
  isLocal(): Promise<boolean>;
}
