// Refuses to start Gemini CLI if the user has tool hooks. Under ACP, Gemini skips those hooks, and
// reports too little of a tool's input for Holdfast to run them instead.
import * as z from 'zod';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { lenient, lenientList } from '../../acp/messages.js';
import type { LaunchContext } from '../adapter.js';
import type { GeminiSettings } from './settings.js';
import { readSettings } from '../jsonc-settings.js';

const hook = z.object({ name: lenient(z.string()), command: lenient(z.string()) });
const groups = lenientList(z.object({ hooks: lenientList(hook, Infinity) }), Infinity);

/** BeforeTool can forbid a call, and AfterTool can hide its result from the model. */
const toolHooks = z
  .object({ BeforeTool: groups, AfterTool: groups })
  .catch({ BeforeTool: [], AfterTool: [] });

export function checkHooks(context: LaunchContext, { hooks }: GeminiSettings): void {
  for (const path of hooks.files)
    for (const [event, defined] of Object.entries(
      toolHooks.parse(readSettings(context, path).hooks),
    )) {
      const name = defined
        .flatMap((group) => group.hooks)
        .map((each) => each.name || each.command)
        .find((each) => each && !hooks.disabled.includes(each));
      if (name)
        throw new HoldfastError(
          'forbidden',
          `Under ACP, Gemini CLI would skip the ${event} hook ${quote(name)} in ${quote(path)}. ` +
            "If it guards a tool, state that as a deny rule of the session or in Gemini's policies. " +
            "Then remove the hook, or add its name to hooksConfig.disabled in Gemini's settings.",
        );
    }
}
