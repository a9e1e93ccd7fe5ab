// How JetStream's write errors are classified: transient, a conflict, or full.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { JetStream, jetStreamUnavailable } from '../../../src/bus/jetstream.js';
import { Fleet } from '../../support/fleet.js';

const STATUSES = { 10158: 409, 10163: 503, 10167: 429 };

describe('on one server', () => {
  const fleet = new Fleet();
  beforeAll(() => fleet.startServers({ cluster: false }));
  afterAll(() => fleet.stop());

  /**
   * Imitates a replicated stream of a newer server, which rejects writes with each code in turn.
   */
  function rejecting(subject, codes) {
    const times = [];
    fleet.raw.subscribe(subject, {
      callback(_, request) {
        const code = codes[times.push(performance.now()) - 1];
        const error = code && {
          code: STATUSES[code] ?? 400,
          err_code: code,
          description: `rejection ${code}`,
        };
        request.respond(JSON.stringify({ stream: 'S', seq: code ? 0 : 7, error }));
      },
    });
    return times;
  }

  it.each([10164, 10163, 10167])(
    'a write that fails with %d is retried after a backoff',
    async (code) => {
      const jetStream = new JetStream(fleet.raw);
      const times = rejecting(`$KV.B.won${code}`, [code, code, code]);
      expect(await jetStream.put('B', `won${code}`, {}, 0)).toBe(7);
      expect(times[3] - times[2]).toBeGreaterThan(5);
      rejecting(`$KV.B.lost${code}`, [code, 10071]);
      expect(await jetStream.put('B', `lost${code}`, {}, 0)).toBe(0);
    },
  );

  it('an event whose duplicate is still being committed is retried', async () => {
    const times = rejecting('event', [10158]);
    await new JetStream(fleet.raw).publish('event', new Uint8Array(), 'id');
    expect(times).toHaveLength(2);
  });

  it('a transient error that persists fails the write after a bounded number of attempts', async () => {
    const times = rejecting('$KV.B.stuck', Array(1000).fill(10164));
    await expect(new JetStream(fleet.raw).put('B', 'stuck', {}, 0)).rejects.toThrow('10164');
    expect(times.length).toBeLessThan(40);
  });

  it('a bucket with no room is reported as full, not as unavailable', async () => {
    const jetStream = new JetStream(fleet.raw);
    const bucket = { name: 'KV_F', subjects: ['$KV.F.>'], max_bytes: 100, discard: 'new' };
    await (await jetStream.manager).streams.add(bucket);
    const error = await jetStream.put('F', 'key', { text: 'x'.repeat(200) }).catch((each) => each);
    expect(jetStreamUnavailable('A start', error).message).toMatch(/JetStream, which is full \(/);
  });
});

// Since NATS 2.11 the losers are rejected with 10164, so run this with a recent
// HOLDFAST_NATS_SERVER too.
it('a race in a replicated bucket has one winner, and the others get a conflict', async () => {
  const fleet = new Fleet();
  onTestFinished(() => fleet.stop());
  await fleet.startServers({ cluster: true });
  const jetStream = new JetStream(fleet.raw);
  const { streams } = await jetStream.manager;
  const bucket = { name: 'KV_R', subjects: ['$KV.R.>'], num_replicas: 3, max_msgs_per_subject: 1 };
  await expect.poll(() => streams.add(bucket), { timeout: 60_000 }).toBeDefined();
  await expect.poll(() => jetStream.put('R', 'ready', {})).toBeGreaterThan(0);
  for (let round = 0; round < 20; round++) {
    const racers = Array.from({ length: 8 }, (_, id) => jetStream.put('R', `k${round}`, { id }, 0));
    const winners = (await Promise.all(racers)).flatMap((revision, id) => (revision ? { id } : []));
    expect(winners).toEqual([(await jetStream.get('R', `k${round}`)).value]);
  }
});
