// Records the chaos clients' calls and replies as plain data for the checker.
import { check } from './checker.js';

const MAX_VIOLATIONS = 20;

export class History {
  faults = [];
  /** One session id for each time that the session's keeper was killed. */
  victims = [];
  /** `{node, from, to}`, for each time that a disk was full. */
  fills = [];
  violations = [];
  totals = {
    sessions: 0,
    lost: 0,
    calls: 0,
    commands: 0,
    refused: 0,
    bytes: 0,
    events: 0,
    slowestMs: 0,
  };
  /** For each session, the `seq` values received from the feed. */
  fed = new Map();
  #ending = new AbortController();
  #begunAt = Date.now();

  /** A call with no reply after `callTimeoutMs` counts as hung. */
  constructor({ callTimeoutMs, say = () => {} }) {
    Object.assign(this, { callTimeoutMs, say });
    /** Aborted after too many violations, or when the test harness itself fails. */
    this.signal = this.#ending.signal;
  }

  noteFault(name, target, ms) {
    this.faults.push(name);
    this.note(`fault ${this.faults.length}: ${name}, ${target}, ${ms} ms`);
  }

  note(text) {
    this.say(
      `${new Date().toISOString()} ${((Date.now() - this.#begunAt) / 1000).toFixed(1)} s ${text}`,
    );
  }

  fail(error) {
    this.note(error.stack);
    this.#ending.abort(error);
  }

  /** Starts the record of one session. */
  begin(workload) {
    return new Story(workload, this.callTimeoutMs);
  }

  isSound(trace) {
    return check(trace, this).length === 0;
  }

  end(trace) {
    const { totals } = this;
    const found = check(trace, this);
    this.violations.push(...found);
    for (const violation of found) this.note(JSON.stringify(violation));
    if (this.violations.length >= MAX_VIOLATIONS) this.#ending.abort();
    totals.sessions++;
    totals.lost += Number(trace.events.some(({ type }) => type === 'lost'));
    totals.calls += trace.calls.length;
    totals.commands += trace.commands.filter(({ outcome }) => outcome === 'acknowledged').length;
    totals.refused += trace.calls.filter(({ error }) => error).length;
    totals.bytes += trace.chunks.reduce((sum, { text }) => sum + text.length, 0);
    totals.events += trace.events.length;
    totals.slowestMs = Math.max(totals.slowestMs, ...trace.calls.map(({ ms }) => ms));
  }
}

export class Hung extends Error {}

class Story {
  /** `{what, at, ms, error?, hung?}` */
  calls = [];
  /** `{number, outcome, result?}`, in the order in which they were sent. */
  commands = [];
  /** `{offset, text, gap?}`, as the subscriber received them. */
  chunks = [];
  events = [];

  constructor(workload, callTimeoutMs) {
    Object.assign(this, { workload, callTimeoutMs });
  }

  async call(what, work) {
    const call = { what, at: Date.now() };
    this.calls.push(call);
    let timer;
    const timeout = new Promise(
      (_, reject) => (timer = setTimeout(reject, this.callTimeoutMs, new Hung())),
    );
    try {
      return await Promise.race([work, timeout]);
    } catch (error) {
      if (error instanceof Hung) call.hung = true;
      else call.error = { code: error.code, message: error.message };
      throw error;
    } finally {
      clearTimeout(timer);
      call.ms = Date.now() - call.at;
    }
  }

  /** A numbered call that must take effect exactly once if acknowledged, and never if rejected. */
  async command(number, work) {
    const command = { number, outcome: 'unknown' };
    this.commands.push(command);
    try {
      const result = await this.call(`command ${number}`, work);
      command.outcome = 'acknowledged';
      return result;
    } catch (error) {
      if (error.code !== 'storage_full') throw error;
      command.outcome = 'refused';
    }
  }
}
