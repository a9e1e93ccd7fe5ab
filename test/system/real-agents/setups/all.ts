// How each real agent is configured, as a user would do it, and how its model calls tools. The settings
// keep each agent's default permissions, because making the agent ask is Holdfast's job.
//
// A setup has:
// - `package`, whose pinned version the docs name, and `api`, the model's API (see model-server.ts)
// - `definition`, with no preset, so that the agent must be recognised; or a function of the model's URL
// - `configure(home, url)`, which writes the user's own settings
// - the model's replies: `shell`, `write`, `read`, `mcp`, `skill`, `ask`, `todos`, `proposePlan`, `background`
// - `models`, substrings of the default model's name and another's; `command`, a slash command and what it `prints`
// - `plantHook(directory, command)`, which makes a repository's settings run that command
// - `gaps`: why the agent lacks a feature in features.ts; `notes`: caveats for the manual's table
// - `guardsReads`: the user's own settings make the agent ask before it reads `guarded.txt`
// - `refuses`: rules that can't be enforced; `staysInside`: the agent itself rejects paths outside its directory;
//   `needsTrust`: it won't start in an untrusted repository that has settings; `asksOnlyInPlanMode`
import { claude } from './claude.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { qwen } from './qwen.js';

export const SETUPS = { claude, codex, gemini, copilot, qwen, opencode };
