// Tests the console while services are killed and restarted.
import { expect, it } from 'vitest';
import {
  agentsSetting,
  ended,
  newAgent,
  open as openGate,
  script,
  shell,
} from '../../support/agents.js';
import {
  gone,
  needOf,
  rowOf,
  screenOf,
  sees,
  sharedConsole,
  shows,
  tab,
  takeOver,
} from '../../support/console.js';
import { ownStack } from '../../support/fixtures.js';
import { ownGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { numbers, seen } from '../../support/sessions.js';

const OUTAGES = {
  gateway: (stack, gateway) => [
    () => gateway.kill(),
    () => gateway.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port }),
  ],
  supervisor: (stack) => [() => stack.killSupervisor(), () => stack.startSupervisor()],
};

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole();

  it.each(Object.keys(OUTAGES))(
    'shows that it is reconnecting while the %s is down, then loses and duplicates nothing',
    async (service) => {
      const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
      const gateway = await ownGateway(stack);
      const [kill, revive] = OUTAGES[service](stack, gateway);
      const stop = stack.scratch.path('stop');
      // It prints one long line, which is unfinished when taking over narrows the terminal.
      const counter = await stack.sh(
        `stty -echo; i=300; seq -s ' ' $i | tr '\\n' ' '; while [ ! -e ${stop} ]; do i=$((i + 1)); printf '%d ' $i; sleep 0.05; done; read line; echo; echo "<$line>"; echo "$i in all"; sleep 600`,
        { cols: 200 },
      );
      await seen(counter, '300 ');
      const agent = await newAgent(stack, {
        text: script(
          { count: 300 },
          { gate: 'one' },
          { count: 300 },
          { gate: 'two' },
          { count: 300 },
        ),
      });
      const asker = await newAgent(stack, {
        title: 'Asker',
        text: script({ gate: 'one' }, shell('make')),
      });
      const doomed = await stack.sh(`while [ ! -e ${stop} ]; do sleep 0.05; done; exit 9`, {
        title: 'Doomed',
      });
      const pages = await Promise.all(
        [counter, agent, undefined].map((session) => open({ stack, gateway, session })),
      );
      const [terminal, agentPage, home] = pages;
      await takeOver(terminal);
      await terminal.keyboard.type('before ');
      await Promise.all([
        shows(terminal, /305\s+306|306\s+307/),
        sees(agentPage, '299 300'),
        sees(rowOf(home, 'Doomed'), 'Running'),
      ]);

      await kill();
      await Promise.all(pages.map((page) => sees(page, 'Reconnecting…')));
      await terminal.keyboard.type('during ');
      await agentPage.getByLabel('Prompt').fill(script({ think: 'Once' }));
      await agentPage.keyboard.press('Enter');
      await tab(agentPage, 'Details');
      await tab(agentPage, 'Conversation');
      await agentPage.getByLabel('Prompt').press('Enter');
      for (const each of [agent, asker]) openGate(each, 'one');
      openGate({ facts: { cwd: stack.scratch.directory } }, 'stop');
      await revive();
      await Promise.all(pages.map((page) => gone(page.getByText('Reconnecting…'))));

      await terminal.keyboard.type('after\n');
      await seen(counter, '<before during after>');
      await shows(terminal, /after>\n\d+ in all$/);
      await eventually("the page to show the session's screen", async () => {
        const text = await screenOf(terminal);
        return text === (await counter.screen()).text.trimEnd();
      });
      const { text: shown } = await counter.screen({ scrollback: 1000 });
      const count = Number(/(\d+) in all/.exec(shown)[1]);
      expect(shown.replace(/<.*|\s/gs, '')).toBe(numbers(count, ''));
      expect((await counter.refresh()).cols).toBeLessThan(200);
      await gone(agentPage.locator('.outgoing'));
      expect(await agentPage.getByLabel('Prompt').inputValue()).toBe('');
      expect((await agent.call('agent.queue', { action: 'list' })).messages).toHaveLength(1);
      openGate(agent, 'two');
      await ended(agent, undefined, 'completed');
      await expect
        .poll(() => agentPage.locator('.markdown').allTextContents())
        .toEqual([numbers(300, ' ').repeat(3).trim()]);
      await sees(needOf(home, 'Asker'), '$ make');
      await sees(rowOf(home, 'Doomed'), 'Exited 9');
      expect([
        await home.locator('.session-row').count(),
        (await doomed.refresh()).exitCode,
      ]).toEqual([4, 9]);
    },
  );
});
