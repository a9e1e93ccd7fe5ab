// Replays a terminal's recording, with a time slider.
import { Pause, Play } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import type { Subject } from '../log/target.js';
import { messageOf } from '../state/errors.js';
import { throttled } from '../state/timers.js';
import { useApp } from '../state/hooks.js';
import { RecordingPlayer } from './recording-player.js';
import { useDisplay } from './use-display.js';

const TICK_MS = 40;
const SPEEDS = [1, 2, 4, 16];

/** The slider has this many steps, so that an arrow key moves it visibly. */
const STEPS = 500;

interface Outcome {
  player?: RecordingPlayer;
  error?: string;
}

function usePlayer(sessionId: string, subject: Subject | undefined): Outcome {
  const { client } = useApp();
  const [outcome, setOutcome] = useState<Outcome & { subject?: Subject }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    void client
      .session(sessionId, { signal })
      .then((session) => RecordingPlayer.load(session, subject, signal))
      .then(
        (player) => ({ player }),
        (error: unknown) => ({ error: messageOf(error) }),
      )
      .then((result) => signal.aborted || setOutcome({ ...result, subject }));
    return () => controller.abort();
  }, [client, sessionId, subject]);
  return outcome.subject === subject ? outcome : {};
}

function describe({ missing, isExcerpt }: RecordingPlayer): string {
  if (missing.subject) return 'That moment is no longer kept. This is the earliest that is.';
  if (isExcerpt) return 'Only the part around this moment is loaded.';
  if (missing.end)
    return 'Only its first part fits. Choose a match or a command to replay a later part.';
  return missing.start ? 'Its start is no longer kept.' : 'Long pauses are shortened.';
}

interface Props {
  sessionId: string;
  /** The replay opens paused where this was printed, or else at its end. */
  subject?: Subject;
  /** Shown at the start of the bar, and below the slider. */
  tools: ReactNode;
  footer: ReactNode;
}

export function Replay({ sessionId, subject, tools, footer }: Props): ReactNode {
  const [[box, display], { player, error }] = [useDisplay(), usePlayer(sessionId, subject)];
  const [fraction, setFraction] = useState(1);
  const [wantsPlay, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const length = player?.length ?? 0;
  const [opened, setOpened] = useState(player);
  if (player !== opened) {
    setOpened(player);
    setFraction(player?.moment === undefined ? 1 : player.moment / length);
    setPlaying(false);
  }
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
        {tools}
        <span className="view-status">{player && <small>{describe(player)}</small>}</span>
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
          <select
            aria-label="Speed"
            value={speed}
            onChange={({ target }) => setSpeed(Number(target.value))}
          >
            {SPEEDS.map((each) => (
              <option key={each} value={each}>
                {each}×
              </option>
            ))}
          </select>
        </div>
      )}
      {footer}
    </div>
  );
}
