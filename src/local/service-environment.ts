// The environment in which one of Holdfast's processes starts another.
import { INHERITED_SETTINGS } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';

export function serviceEnvironment(settings: Settings): NodeJS.ProcessEnv {
  // With the mark of the session that it was started from, that session's close would end it.
  return {
    ...process.env,
    HOLDFAST_SESSION: undefined,
    // These are meant for the caller's own program, and may name files in its directory.
    NODE_OPTIONS: undefined,
    [INHERITED_SETTINGS]: JSON.stringify(settings),
  };
}
