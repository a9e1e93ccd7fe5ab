// A terminal's past, with a slider for the time.
import { History, Pause, Play, Radio } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import { messageOf } from '../state/errors.js';
import { throttled } from '../state/timers.js';
import { useApp } from '../state/hooks.js';
import { RecordingPlayer } from './recording-player.js';
import { useDisplay } from './use-display.js';

const TICK_MS = 40;
const SPEEDS = [1, 2, 4, 16];

/** The slider has this many steps, so that an arrow key moves it visibly. */
const STEPS = 500;

function useTape(sessionId: string): { tape?: RecordingPlayer; error?: string } {
  const { client } = useApp();
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    client
      .session(sessionId, { signal })
      .then((session) => RecordingPlayer.load(session, signal))
      .then(
        (tape) => setOutcome({ tape }),
        (error: unknown) => setOutcome({ error: messageOf(error) }),
      );
    return () => ending.abort();
  }, [client, sessionId]);
  return outcome;
}

export function Replay({ sessionId, onLeave }: { sessionId: string; onLeave(): void }): ReactNode {
  const [[box, display], { tape, error }] = [useDisplay(), useTape(sessionId)];
  const [share, setShare] = useState(1);
  const [wantsPlay, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const length = tape?.length ?? 0;
  const [place, playing] = [share * length, wantsPlay && share < 1];
  const winding = useRef({ place, wind: () => {} });
  useEffect(() => {
    if (!tape || !display) return;
    const ending = new AbortController();
    winding.current.wind = throttled(
      () => tape.show(display, winding.current.place),
      0,
      ending.signal,
    );
    return () => ending.abort();
  }, [tape, display]);
  useEffect(() => {
    winding.current.place = place;
    winding.current.wind();
  }, [place, tape, display]);
  useEffect(() => {
    if (!playing) return;
    const timer = setInterval(
      () => setShare((before) => Math.min(1, before + (TICK_MS * speed) / length)),
      TICK_MS,
    );
    return () => clearInterval(timer);
  }, [playing, speed, length]);
  const toggle = (): void => {
    if (share === 1) setShare(0);
    setPlaying(!playing);
  };
  const clock = tape && new Date(tape.clockAt(place)).toLocaleTimeString();
  return (
    <div className="screen-card">
      <div className="screen-bar">
        <span className="holder">
          <History size={15} aria-hidden /> <strong>Replay.</strong>
          <span>
            {tape?.lacks.start && 'Its start is no longer kept. '}
            {tape?.lacks.end
              ? 'Only its first part fits here. “holdfast record” gives all of it.'
              : 'Long pauses are shortened.'}
          </span>
        </span>
        <Button autoFocus icon={Radio} onClick={onLeave}>
          Back to live
        </Button>
      </div>
      <div className="screen">
        <div ref={box} className="screen-box" />
        {!tape && (
          <div className="screen-cover">
            {error ? <Problem>{error}</Problem> : <Loading what="the recording" />}
          </div>
        )}
      </div>
      {tape && (
        <div className="screen-bar">
          <Button
            look="quiet"
            icon={playing ? Pause : Play}
            label={playing ? 'Pause' : 'Play'}
            onClick={toggle}
          />
          <input
            type="range"
            aria-label="Time"
            aria-valuetext={clock}
            max={STEPS}
            value={Math.round(share * STEPS)}
            onChange={({ target }) => {
              setPlaying(false);
              setShare(target.valueAsNumber / STEPS);
            }}
          />
          <time>{clock}</time>
          <select aria-label="Speed" onChange={({ target }) => setSpeed(Number(target.value))}>
            {SPEEDS.map((each) => (
              <option key={each} value={each}>
                {each}×
              </option>
            ))}
          </select>
        </div>
      )}
    </div>
  );
}
