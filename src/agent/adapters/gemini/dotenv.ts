// Tells a `.env` file that only configures an application from one that could steer Gemini CLI. Gemini
// loads the file wherever it has MCP servers, and its commands inherit the variables. Too many programs
// run code that a variable names for a list of those to be complete, so the harmless names are listed.
import type { LaunchContext } from '../adapter.js';

/** It takes these from an untrusted directory too, though only with such a value. */
const LOGIN =
  /^(?:GEMINI_API_KEY|GOOGLE_(?:API_KEY|CLOUD_PROJECT|CLOUD_LOCATION))=(["']?)[\w./-]+\1$/;

const APPLICATION = [
  /^(?:PORT|HOST|DEBUG|TZ|ENVIRONMENT|LOG_LEVEL|ALLOWED_HOSTS|(?:NODE|RAILS|FLASK)_ENV)$/,
  /^(?:(?:API|BASE|SITE|FRONTEND|BACKEND)_URL|CORS_ORIGINS?|SENTRY_DSN|SUPABASE_URL)$/,
  /^(?:APP|DB|DATABASE|POSTGRES|REDIS|MONGO|MONGODB|SMTP|MAIL|EMAIL|JWT|NEXTAUTH|FEATURE)_\w+$/,
  /^(?:VITE|REACT_APP|VUE_APP|(?:NEXT_|NUXT_|EXPO_)?PUBLIC)_\w+$/,
  /^(?:\w+_)?(?:KEY|SECRET|TOKEN|PASSWORD|SALT)$/,
  /^\w+_(?:PORT|USERNAME|CLIENT_ID|BUCKET|DATABASE)$/,
];

/** With one of these, Gemini or a common tool would act under another account, or on another port. */
const TOOL = /^(?:GEMINI|GOOGLE|CLOUDSDK|OAUTH_CALLBACK|GIT|GH|GITHUB|GITLAB|NPM|AWS|AZURE)_/;

function isHarmless(name: string): boolean {
  return !TOOL.test(name) && APPLICATION.some((form) => form.test(name));
}

/** `expanded` are the variables that Gemini's settings refer to. */
export function isInertDotenv(start: LaunchContext, path: string, expanded: Set<string>): boolean {
  const text = start.readFile(path);
  // Python's virtual environments are often directories of this name.
  if (text === undefined) return start.listDirectory(path).length > 0;
  // Each line's first word counts, also inside a quoted value, so no dialect of the format can hide a name.
  return text.split(/[\n\r\u2028\u2029]/).every((line) => {
    const assignment = line.trim().replace(/^export\s+/, '');
    const [name] = /^[\w.-]+/.exec(assignment) ?? [];
    // The file replaces no variable that is set.
    if (name === undefined || Object.hasOwn(start.env, name)) return true;
    return LOGIN.test(assignment) || (isHarmless(name) && !expanded.has(name));
  });
}
