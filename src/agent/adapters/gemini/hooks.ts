// Refuses to start Gemini CLI without its hooks for tools. Under ACP it runs tools past the code that
// calls those hooks, and reports too little of a tool's input for Holdfast to call them in its place.
import * as z from 'zod';
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { lenient, lenientList } from '../../acp/messages.js';
import type { LaunchContext } from '../adapter.js';
import type { GeminiSettings } from './settings.js';
import { readSettings } from '../jsonc-settings.js';

const hook = z.object({ name: lenient(z.string()), command: lenient(z.string()) });
const groups = lenientList(z.object({ hooks: lenientList(hook, Infinity) }), Infinity);

/** The first can forbid a call, and the second can keep its result from the model. */
const toolHooks = z
  .object({ BeforeTool: groups, AfterTool: groups })
  .catch({ BeforeTool: [], AfterTool: [] });

export function checkHooks(start: LaunchContext, { hooks }: GeminiSettings): void {
  for (const path of hooks.files)
    for (const [event, defined] of Object.entries(
      toolHooks.parse(readSettings(start, path).hooks),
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
