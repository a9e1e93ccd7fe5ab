// Replays a terminal's recording, with a time slider.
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

function usePlayer(sessionId: string): { player?: RecordingPlayer; error?: string } {
  const { client } = useApp();
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    client
      .session(sessionId, { signal })
      .then((session) => RecordingPlayer.load(session, signal))
      .then(
        (player) => setOutcome({ player }),
        (error: unknown) => setOutcome({ error: messageOf(error) }),
      );
    return () => controller.abort();
  }, [client, sessionId]);
  return outcome;
}

export function Replay({ sessionId, onLeave }: { sessionId: string; onLeave(): void }): ReactNode {
  const [[box, display], { player, error }] = [useDisplay(), usePlayer(sessionId)];
  const [fraction, setFraction] = useState(1);
  const [wantsPlay, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const length = player?.length ?? 0;
  const [position, playing] = [fraction * length, wantsPlay && fraction < 1];
  const seeking = useRef({ position, seek: () => {} });
  useEffect(() => {
    if (!player || !display) return;
    const controller = new AbortController();
    seeking.current.seek = throttled(
      () => player.show(display, seeking.current.position),
      0,
      controller.signal,
    );
    return () => controller.abort();
  }, [player, display]);
  useEffect(() => {
    seeking.current.position = position;
    seeking.current.seek();
  }, [position, player, display]);
  useEffect(() => {
    if (!playing) return;
    const timer = setInterval(
      () => setFraction((before) => Math.min(1, before + (TICK_MS * speed) / length)),
      TICK_MS,
    );
    return () => clearInterval(timer);
  }, [playing, speed, length]);
  const toggle = (): void => {
    if (fraction === 1) setFraction(0);
    setPlaying(!playing);
  };
  const clock = player && new Date(player.clockAt(position)).toLocaleTimeString();
  return (
    <div className="screen-card">
      <div className="screen-bar">
        <span className="holder">
          <History size={15} aria-hidden /> <strong>Replay.</strong>
          <span>
            {player?.missing.start && 'Its start is no longer kept. '}
            {player?.missing.end
              ? 'Only its first part fits here. “holdfast record” exports all of it.'
              : 'Long pauses are shortened.'}
          </span>
        </span>
        <Button autoFocus icon={Radio} onClick={onLeave}>
          Back to live
        </Button>
      </div>
      <div className="screen">
        <div ref={box} className="screen-box" />
        {!player && (
          <div className="screen-cover">
            {error ? <Problem>{error}</Problem> : <Loading what="the recording" />}
          </div>
        )}
      </div>
      {player && (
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
            value={Math.round(fraction * STEPS)}
            onChange={({ target }) => {
              setPlaying(false);
              setFraction(target.valueAsNumber / STEPS);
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
