// Builds the environment with which one Holdfast process spawns a service.
import { INHERITED_SETTINGS } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';

export function serviceEnvironment(settings: Settings): NodeJS.ProcessEnv {
  return {
    ...process.env,
    // If the service kept this marker, closing the session that started it would kill it.
    HOLDFAST_SESSION: undefined,
    // Node options are meant for the caller's own program, and may name files in its directory.
    NODE_OPTIONS: undefined,
    [INHERITED_SETTINGS]: JSON.stringify(settings),
  };
}
