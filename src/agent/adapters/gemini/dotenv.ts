// Tells a `.env` file that only configures an application from one that could control Gemini CLI.
// Gemini loads the file wherever it has MCP servers, and its commands inherit the variables. Too
// many programs run code named by a variable for a deny list to be complete, so this is an allow
// list.
import type { LaunchContext } from '../adapter.js';

/** Gemini loads these even from an untrusted directory, but only with a value of this form. */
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

/** These variables could make Gemini or a common tool use another account or port. */
const TOOL = /^(?:GEMINI|GOOGLE|CLOUDSDK|OAUTH_CALLBACK|GIT|GH|GITHUB|GITLAB|NPM|AWS|AZURE)_/;

function isHarmless(name: string): boolean {
  return !TOOL.test(name) && APPLICATION.some((form) => form.test(name));
}

/** Whether the file is harmless. `expanded` are the variables that Gemini's settings refer to. */
export function isInertDotenv(
  context: LaunchContext,
  path: string,
  expanded: Set<string>,
): boolean {
  const text = context.readFile(path);
  // Python's virtual environments are often directories of this name.
  if (text === undefined) return context.listDirectory(path).length > 0;
  // Every line's first word is checked, even inside a quoted value, so no syntax variant can hide a
  // name.
  return text.split(/[\n\r\u2028\u2029]/).every((line) => {
    const assignment = line.trim().replace(/^export\s+/, '');
    const [name] = /^[\w.-]+/.exec(assignment) ?? [];
    // The file does not override a variable that is already set.
    if (name === undefined || Object.hasOwn(context.env, name)) return true;
    return LOGIN.test(assignment) || (isHarmless(name) && !expanded.has(name));
  });
}
