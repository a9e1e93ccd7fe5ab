// `holdfast doctor`: checks this machine, or the gateway that `--url` names.
import type { Finding } from '../../local/doctor/finding.js';
import { messageOf } from '../../protocol/errors.js';
import { printable } from '../io/printable.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

async function diagnoseGateway(context: Context, url: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  let check = 'gateway';
  try {
    const client = await context.client();
    findings.push({
      check,
      level: 'ok',
      detail: `${url} accepts the token, for the owner ${client.owner}.`,
    });
    check = 'supervisor';
    const { nodes } = await client.call('node.list', {});
    findings.push({ check, level: 'ok', detail: 'The supervisor is responding.' });
    const [level, detail] = (await import('../../local/doctor/diagnose.js')).checkNodes(nodes);
    findings.push({ check: 'nodes', level, detail });
    check = 'notifications';
    // This fails for a token that is not an admin's, and on a gateway of an earlier version.
    const notify = await client.call('notify.list', {}).catch(() => undefined);
    if (notify && notify.entries.length > 0) {
      const { checkNotifications } = await import('../../local/doctor/notify-checks.js');
      const [level, detail] = checkNotifications(await context.settings(), notify.entries);
      findings.push({ check, level, detail });
    }
  } catch (error) {
    findings.push({ check, level: 'problem', detail: messageOf(error) });
  }
  return findings;
}

export const doctor: CliCommand = {
  usage: 'doctor',
  summary: 'check the installation and suggest fixes',
  details: 'Changes nothing and starts nothing. Exits with 1 if it finds a problem.',
  examples: ['holdfast doctor'],
  async run(context) {
    const { diagnose } = await import('../../local/doctor/diagnose.js');
    const findings: Finding[] = await context.settings().then(
      (settings) => (settings.url ? diagnoseGateway(context, settings.url) : diagnose(settings)),
      (error: unknown) => [{ check: 'settings', level: 'problem', detail: messageOf(error) }],
    );
    const lines = findings.map(
      ({ level, check, detail }) => `${level.padEnd(8)} ${check.padEnd(15)} ${printable(detail)}`,
    );
    await context.print({ findings }, lines.join('\n'));
    return findings.some(({ level }) => level === 'problem') ? 1 : 0;
  },
};
