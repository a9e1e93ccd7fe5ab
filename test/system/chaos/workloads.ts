// The chaos test's workloads. Each program logs its effects to a file outside the disks that get filled.
import { setTimeout as sleep } from 'node:timers/promises';
import { ran, received, script, shell } from '../../support/agents.js';
import { collect, EXIT, numbers } from '../../support/sessions.js';

const FOREVER = { timeoutMs: Infinity };

/** A detached process that closing the session must also kill. */
const STRAY = 'setsid sleep 3600 </dev/null >/dev/null 2>&1 &';

const sh = (command, more) => ({ argv: ['sh', '-c', `echo 1 >> starts; ${command}`], ...more });

/** Each returns start `params`, a `play` that drives the session, and optionally a final `review`. */
export const WORKLOADS = {
  'numbered output'({ between }) {
    const [bursts, lines, exitCode, pty] = [
      between(5, 40),
      between(1, 3000),
      between(0, 99),
      between(0, 2) > 0,
    ];
    const print = `for n in $(seq 0 ${lines} ${(bursts - 1) * lines}); do seq $((n + 1)) $((n + ${lines})); ${pty ? '' : 'echo $n >&2; '}sleep 0.1; done`;
    return {
      params: sh(`${STRAY} ${print}; exit ${exitCode}`, { pty }),
      async play({ session, trace, expectThat }) {
        trace.printed = numbers(bursts * lines, pty ? '\r\n' : '\n');
        expectThat('the wait', await trace.call('wait', session.wait(EXIT, FOREVER)), {
          kind: 'exited',
          exitCode,
        });
      },
      async review({ session, trace, expectThat }) {
        if (pty) return;
        const chunks = await trace.call('read', collect(session.output({ stream: 'stderr' })));
        const text = Buffer.concat(chunks.map(({ data }) => data)).toString();
        const expected = Array.from({ length: bursts }, (_, burst) => `${burst * lines}\n`).join(
          '',
        );
        expectThat(
          'stderr',
          text,
          trace.facts.lostReason ? expected.slice(0, text.length) : expected,
        );
      },
    };
  },

  'numbered writes'({ between }) {
    const [bursts, pty] = [between(10, 40), between(0, 1) > 0];
    return {
      params: sh('exec tee effects', { pty }),
      async play({ session, trace, insist }) {
        for (let [burst, number] = [0, 0]; burst < bursts; burst++) {
          // These writes are concurrent, so the SDK must keep them in order.
          const writes = Array.from({ length: between(1, 6) }, () =>
            trace.command(++number, session.write(`${number}\n`)),
          );
          await Promise.allSettled(writes);
          await Promise.all(writes);
          await sleep(between(0, 150));
        }
        await insist('eof', () => session.write({ eof: true }));
        await trace.call('wait', session.wait(EXIT, FOREVER));
      },
      review({ trace }) {
        // A terminal's echo interleaves with the output unpredictably.
        if (pty) return;
        const taken = trace.commands.filter(({ outcome }) => outcome !== 'refused');
        trace.printed = taken.map(({ number }) => `${number}\n`).join('');
      },
    };
  },

  'execs and a monitor'({ between, pick }) {
    const count = between(5, 25);
    const monitor = {
      condition: { kind: 'output_matches', pattern: 'mark \\d+;' },
      lifetime: { kind: 'until_session_end' },
    };
    return {
      params: { shell: pick(['bash', 'sh']), profile: 'clean', monitors: [monitor] },
      async play({ session, trace, insist, expectThat }) {
        for (let number = 1; number <= count; number++) {
          const pause = between(0, 3) === 0 ? 'sleep 0.4; ' : '';
          const command = `echo ${number} >> effects; ${pause}printf 'mark %s;\\n' ${number}; (exit ${number})`;
          const result = await trace.command(number, session.exec({ command, ...FOREVER }));
          if (result)
            expectThat(
              `exec ${number}`,
              [result.exitCode, result.output],
              [number, `mark ${number};\n`],
            );
          await sleep(between(0, 200));
        }
        await insist('exit', () => session.write('exit\n'));
        await trace.call('wait', session.wait(EXIT, FOREVER));
      },
      review({ trace, expectThat }) {
        const matched = trace.events.filter(
          ({ type, data }) => type === 'monitor' && data.reason === 'matched',
        );
        expectThat(
          "the monitor's matches",
          matched.map(({ data }) => data.match),
          trace.stored.match(/mark \d+;/g) ?? [],
        );
      },
    };
  },

  'short job'({ between }) {
    const exitCode = between(0, 99);
    return {
      params: sh(`echo done; exit ${exitCode}`, {
        pty: false,
        name: 'job',
        until: EXIT,
        ...FOREVER,
      }),
      async play({ session, trace, client, expectThat }) {
        trace.printed = 'done\n';
        expectThat('the start', session.outcome, { kind: 'exited', exitCode });
        expectThat('its name', (await trace.call('find', client.session('job'))).id, session.id);
        await sleep(between(0, 500));
      },
    };
  },

  'agent turns'({ between }) {
    const count = between(3, 10);
    const turns = [];
    return {
      params: { agentId: 'scripted' },
      async play({ session, trace, insist, expectThat }) {
        trace.failedTurns = [];
        for (let number = 1; number <= count; number++) {
          const [words, answer] = [between(1, 200), between(0, 3) > 0 ? 'allow' : 'deny'];
          const text = script({ count: words }, shell(String(number)), { say: 'end' });
          const turnId = await trace.command(number, session.prompt(text));
          if (!turnId) continue;
          turns.push(text);
          trace.commands.at(-1).withoutEffect = answer === 'deny';
          const next = () => trace.call('wait', session.wait({ turnId, ...FOREVER }));
          let result = await next();
          if (result.outcome.kind === 'action') {
            await sleep(between(0, 500));
            const { actionId } = result.outcome.actions[0];
            // The checker decides whether the turn was allowed to have ended.
            await insist('respond', () => session.respond(actionId, answer)).catch((error) => {
              if (error.code !== 'already_settled') throw error;
            });
            result = await next();
          }
          if (result.outcome.phase === 'failed') trace.failedTurns.push(number);
          else
            expectThat(
              `turn ${number}`,
              [result.outcome.phase, result.text],
              ['completed', `${numbers(words, ' ')}\n\nend`],
            );
        }
      },
      review({ session, trace, expectThat }) {
        trace.effects = ran(session).map(({ command }) => Number(command));
        const prompts = received(session, 'session/prompt').map(
          ({ params }) => params.prompt[0].text,
        );
        const expected =
          trace.failedTurns.length > 0 ? turns.filter((text) => prompts.includes(text)) : turns;
        expectThat('the prompts', prompts, expected);
      },
    };
  },
};
