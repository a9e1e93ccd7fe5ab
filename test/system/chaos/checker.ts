// The chaos checker: reads one session's recorded history, and returns every violated guarantee.

const LIFECYCLES = {
  terminal: ['created running exited closed', 'created running lost closed', 'created lost closed'],
  agent: ['created running closed'],
};

const LIFECYCLE_EVENTS = ['created', 'running', 'exited', 'lost', 'closed'];
const TURN_ENDINGS = ['completed', 'failed', 'cancelled'];

const ofType = ({ events }, ...types) => events.filter(({ type }) => types.includes(type));
const wasLost = (trace) => ofType(trace, 'lost').length > 0;
const keeperKills = ({ facts }, { victims }) =>
  victims.filter((id) => id === facts?.sessionId).length;
const keeperWasKilled = (trace, history) => keeperKills(trace, history) > 0;

/** The time a node is allowed to notice that its disk has free space again. */
const DISK_RECOVERY_MS = 10_000;

/** The other calls must work on a full disk. */
const needsDiskSpace = ({ what }) => /^(start|command \d+|eof|exit|respond)$/.test(what);

/** Any node may have rejected a start. */
const diskWasFull = ({ what, at, ms }, { facts }, { fills }) =>
  fills.some(
    ({ node, from, to }) =>
      (what === 'start' || node === facts.node) && from <= at + ms && at <= to + DISK_RECOVERY_MS,
  );

function difference(actual, expected) {
  let at = 0;
  while (at < actual.length && actual[at] === expected[at]) at++;
  const around = (items) => JSON.stringify(items.slice(Math.max(0, at - 8), at + 24));
  return `at ${at} of ${actual.length} found ${around(actual)}, expected ${around(expected)}`;
}

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function* calls(trace, history) {
  for (const call of trace.calls) {
    const { what, hung, error } = call;
    if (hung) yield ['call left hanging', what];
    const excused =
      (error?.code === 'storage_full' &&
        needsDiskSpace(call) &&
        diskWasFull(call, trace, history)) ||
      (error?.code === 'invalid_lifecycle' && wasLost(trace)) ||
      (error?.code === 'already_settled' && keeperWasKilled(trace, history));
    if (error && !excused) yield ['call failed', `${what}: ${error.code}: ${error.message}`];
  }
}

function* output(trace) {
  const { chunks, printed, stored, facts } = trace;
  if (facts.kind !== 'terminal') return;
  let end = 0;
  for (const { offset, text, gap } of chunks) {
    if (gap || offset > end) yield ['byte lost', `a chunk begins at ${offset}, expected ${end}`];
    if (offset < end) yield ['byte doubled', `a chunk begins at ${offset}, expected ${end}`];
    end = offset + text.length;
  }
  const followed = chunks.map(({ text }) => text).join('');
  // A keeper's death may lose the tail of the output, but nothing earlier.
  const expected =
    printed === undefined ? stored : wasLost(trace) ? printed.slice(0, facts.cursor) : printed;
  for (const [who, text] of Object.entries({ followed, stored })) {
    const kind = text.length > expected.length ? 'byte doubled' : 'byte lost';
    if (text !== expected || text.length !== facts.cursor)
      yield [kind, `${who}: ${difference(text, expected)}`];
  }
}

function* commands(trace, history) {
  const { starts } = trace;
  const wasSent = (number) => trace.commands.some((command) => command.number === number);
  const effects = trace.effects.filter(wasSent);
  if (effects.length < trace.effects.length) yield ['command garbled', trace.effects.join(' ')];
  if (starts > 1) yield ['command doubled', `the program was started ${starts} times`];
  const doubled = effects.find((number, index) => effects.indexOf(number) < index);
  if (doubled) yield ['command doubled', `number ${doubled}`];
  const early = effects.find((number, index) => number < effects[index - 1] && number !== doubled);
  if (early) yield ['command out of order', `number ${early}`];
  // A keeper's death also loses queued input, or the turn in progress.
  const cutShort = keeperWasKilled(trace, history);
  for (const { number, outcome, withoutEffect } of trace.commands) {
    const taken = effects.includes(number);
    if (taken && (outcome === 'refused' || withoutEffect))
      yield ['refused command carried out', `number ${number}`];
    const excused =
      cutShort && (trace.failedTurns?.includes(number) ?? number > (effects.at(-1) ?? 0));
    if (!taken && outcome === 'acknowledged' && !withoutEffect && !excused)
      yield ['command lost', `number ${number}`];
  }
  for (const { what, actual, expected } of trace.results ?? [])
    if (!same(actual, expected) && !(actual?.kind === 'lost' && wasLost(trace)))
      yield ['wrong result', `${what}: ${JSON.stringify({ actual, expected })}`];
}

function* events(trace) {
  const expected = Array.from({ length: trace.facts.lastSeq }, (_, index) => index + 1);
  const followed = trace.events.map(({ seq }) => seq);
  if (!same(followed, expected))
    yield ['hole in events', `followed: ${difference(followed, expected)}`];
  else if (!same(trace.events, trace.storedEvents))
    yield ['hole in events', 'the stored events differ from the streamed events'];
  const missingFromFeed = expected.filter((seq) => !trace.fed.includes(seq));
  if (missingFromFeed.length > 0) yield ['hole in events', `the feed lacks ${missingFromFeed}`];
}

/** Checks that each opening event is followed by an ending with the same id before the next opens. */
function* alternation(trace, opening, endings, idOf) {
  let open;
  for (const event of ofType(trace, opening, ...endings)) {
    const opens = event.type === opening;
    if (opens ? open : open !== idOf(event))
      yield ['illegal transition', `${event.type} at ${event.seq}`];
    open = opens ? idOf(event) : undefined;
  }
  if (open) yield ['illegal transition', `${open} never ended`];
}

function* transitions(trace, history) {
  const path = ofType(trace, ...LIFECYCLE_EVENTS)
    .map(({ type }) => type)
    .join(' ');
  if (!LIFECYCLES[trace.facts.kind].includes(path) || trace.events.at(-1).type !== 'closed')
    yield ['illegal transition', path];
  yield* alternation(trace, 'accepted', TURN_ENDINGS, ({ turnId }) => turnId);
  yield* alternation(trace, 'command_started', ['command_finished'], ({ data }) => data.commandId);
  // Each keeper death may lose a terminal, or one turn of an agent.
  const loss = ofType(trace, 'lost', 'failed')[keeperKills(trace, history)];
  if (loss)
    yield ['session lost', `${loss.type} with its keeper alive: ${JSON.stringify(loss.data)}`];
}

function* processes({ leftOver }) {
  if (leftOver.length > 0) yield ['process left over', leftOver.join(', ')];
}

export function check(trace, history) {
  // If the history is incomplete, the cause is among its calls.
  const rules = trace.whole ? [calls, output, commands, events, transitions, processes] : [calls];
  const found = rules.flatMap((rule) => [...rule(trace, history)]);
  if (!trace.whole && found.length === 0) found.push(['call failed', 'the history is incomplete']);
  const { workload, facts } = trace;
  return found.map(([kind, detail]) => ({
    kind,
    detail,
    workload,
    session: facts?.sessionId,
    node: facts?.node,
  }));
}
