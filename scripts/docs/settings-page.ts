// The settings reference, from the table of settings.
import { SETTING_KEYS, SETTINGS, envVariableFor } from '../../src/config/settings.js';
import { code, table } from './markdown.js';

export function settingsPage(): string {
  const rows = SETTING_KEYS.map((key) => {
    const { initial, about } = SETTINGS[key];
    return [code(key), initial === undefined ? '' : code(initial), about];
  });
  return `# Settings

A flag wins over a variable, and a variable over the config file. [Inside a session](cli.md#inside-a-session), the installation that runs it comes between those two. The file is \`--config\`, else \`$HOLDFAST_CONFIG\`, else \`$XDG_CONFIG_HOME/holdfast/config.yaml\`, else \`~/.config/holdfast/config.yaml\`. The services read their settings when they start, so run \`holdfast down\` and \`holdfast up -d\` after a change. Sessions go on.

\`\`\`yaml
detachKey: ctrl+]
labels:
  zone: a
limits:
  sessionOutput: 1GiB
  retention: 30d
\`\`\`

Each key has a variable: ${code('limits.sessionOutput')} is ${code(envVariableFor('limits.sessionOutput'))}. A size is a number of bytes, or has a unit (\`kB\`, \`MB\`, \`GB\`, \`KiB\`, \`MiB\`, \`GiB\`). A time needs its unit (\`ms\`, \`s\`, \`m\`, \`h\`, \`d\`). A relative path in the file starts from the file's directory.

${table(['Key', 'Default', 'Meaning'], rows)}
`;
}
