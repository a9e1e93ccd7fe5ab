// `holdfast doctor`: checks this machine, or the gateway that `--url` names.
import { messageOf } from '../../protocol/errors.js';
import type { CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import type { Finding } from '../../local/doctor/diagnose.js';
import { printable } from '../io/printable.js';

async function diagnoseGateway(context: Context, url: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  let check = 'gateway';
  try {
    const client = await context.client();
    findings.push({
      check,
      level: 'ok',
      detail: `${url} takes the token, which is ${client.owner}'s.`,
    });
    check = 'supervisor';
    const { nodes } = await client.call('node.list', {});
    findings.push({ check, level: 'ok', detail: 'node.list is answered.' });
    const [level, detail] = (await import('../../local/doctor/diagnose.js')).checkNodes(nodes);
    findings.push({ check: 'nodes', level, detail });
  } catch (error) {
    findings.push({ check, level: 'problem', detail: messageOf(error) });
  }
  return findings;
}

export const doctor: CliCommand = {
  usage: 'doctor',
  summary: 'say what is wrong, and how to mend it',
  details: 'It starts nothing. The status is 1 if something is a problem.',
  examples: ['holdfast doctor'],
  async run(context) {
    const { diagnose } = await import('../../local/doctor/diagnose.js');
    const findings: Finding[] = await context.settings().then(
      (settings) => (settings.url ? diagnoseGateway(context, settings.url) : diagnose(settings)),
      (error: unknown) => [{ check: 'settings', level: 'problem', detail: messageOf(error) }],
    );
    const lines = findings.map(
      ({ level, check, detail }) => `${level.padEnd(8)} ${check.padEnd(13)} ${printable(detail)}`,
    );
    await context.print({ findings }, lines.join('\n'));
    return findings.some(({ level }) => level === 'problem') ? 1 : 0;
  },
};
