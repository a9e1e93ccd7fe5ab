// How each real agent is set up, as a user would have it, and how its model calls its tools. The settings
// leave the agents' permissions as they are shipped, since it is for Holdfast to make them ask.
//
// A setup has:
// - `package`, whose pinned version the docs name, and `api`, the model's (see model-server.ts)
// - `definition`, with no preset, so that the agent must be recognised; or a function of the model's URL
// - `configure(home, url)`, which writes the user's own settings
// - the model's replies: `shell`, `write`, `read`, `mcp`, `skill`, `ask`, `todos`, `proposePlan`, `background`
// - `models`, a part of the names of the first model and another; `command`, a slash command and what it `prints`
// - `plantHook(directory, command)`, which has a repository's settings run that command
// - `gaps`: why it lacks a feature of features.ts; `notes`: what else the docs' table should say of one
// - `guardsReads`: the user's own settings have it ask before it reads `guarded.txt`
// - `refuses`: the rules that it can't be held to; `staysInside`: it refuses paths outside its directory itself;
//   `needsTrust`: it is not started in an untrusted repository that has settings; `asksOnlyInPlanMode`
import { claude } from './claude.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { qwen } from './qwen.js';

export const SETUPS = { claude, codex, gemini, copilot, qwen, opencode };
