// Generates the settings reference page from the table of settings.
import { SETTING_KEYS, SETTINGS, envVariableFor } from '../../src/config/settings.js';
import { code, table } from './markdown.js';

export function settingsPage(): string {
  const rows = SETTING_KEYS.map((key) => {
    const { defaultText, description } = SETTINGS[key];
    return [code(key), defaultText === undefined ? '' : code(defaultText), description];
  });
  return `# Settings

A flag overrides an environment variable, which overrides the config file. [Inside a session](cli.md#inside-a-session), the settings of the installation that runs the session rank between the environment and the file.

The config file is YAML in UTF-8. Its path is \`--config\`, else \`$HOLDFAST_CONFIG\`, else \`$XDG_CONFIG_HOME/holdfast/config.yaml\`, else \`~/.config/holdfast/config.yaml\`. The services read their settings when they start, so run \`holdfast up --restart\` after a change. Sessions keep running.

\`\`\`yaml
detachKey: ctrl+]
labels:
  zone: a
limits:
  sessionOutput: 1GiB
  retention: 30d
\`\`\`

Each key has an environment variable: ${code('limits.sessionOutput')} is ${code(envVariableFor('limits.sessionOutput'))}. A size is a number of bytes, or has a unit (\`kB\`, \`MB\`, \`GB\`, \`KiB\`, \`MiB\`, \`GiB\`). A duration needs a unit (\`ms\`, \`s\`, \`m\`, \`h\`, \`d\`). A relative path in the file is resolved from the file's directory.

${table(['Key', 'Default', 'Meaning'], rows)}
`;
}
