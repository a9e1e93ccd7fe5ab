// The palette's options, in sections, with the section that best matches the text first.
import type { SessionFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Badge, KindIcon } from '../components/badge.js';
import { shortLocation } from '../components/format.js';
import { Highlighted } from '../home/highlighted.js';
import { matchSession } from '../home/session-search.js';
import { useApp } from '../state/hooks.js';
import { useNeeds } from '../state/needs.js';
import { useObservable } from '../state/observable.js';
import { activePane, panesOf, route, showBeside, showSession } from '../state/route.js';
import { useIsUnseen, useUnseen } from '../state/seen.js';
import { statusOf } from '../state/status.js';
import { pageCommands, sessionCommands, type Command } from './commands.js';
import { closeness, searchCommands, useMatchingSessions } from './palette-results.js';
import { UnseenMark } from './unseen-mark.js';

/** People type "log" for "Show the log". */
const LEAD_IN = /^(?:Show|Go to) (?:the )?/;

const MAX_SESSIONS = 50;

/** With actions below them, only this many sessions are listed, so that the actions are in view. */
const SESSIONS_ABOVE_ACTIONS = 6;

/** How many characters are shown before a match outside the title. */
const MATCH_CONTEXT = 8;

export interface Option {
  key: string;
  content: ReactNode;
  danger?: boolean;
  pick(beside: boolean): void;
}

interface Section {
  title: string;
  options: Option[];
  /** How many more matches there are than options. */
  more?: number;
  closeness: number;
}

function sessionOption(facts: SessionFacts, text: string, unseen: boolean): Option {
  const { sessionId, kind, title } = facts;
  const matches = matchSession(facts, text);
  const inTitle = matches.find(({ name }) => name === 'Title');
  const elsewhere = matches.filter((match) => match !== inTitle);
  return {
    key: sessionId,
    pick: (beside) => (beside ? showBeside(sessionId) : showSession(sessionId)),
    content: (
      <>
        <KindIcon kind={kind} />
        <span className="clipped">
          <Highlighted text={title || sessionId} ranges={inTitle?.ranges ?? []} />
        </span>
        {unseen && <UnseenMark />}
        <span className="about">
          {elsewhere.length === 0 && shortLocation(facts)}
          {elsewhere.map((match, index) => (
            <span key={index}>
              {index > 0 && ' · '}
              <Highlighted text={match.text} ranges={match.ranges} context={MATCH_CONTEXT} />
            </span>
          ))}
        </span>
        <Badge status={statusOf(facts)} />
      </>
    ),
  };
}

function commandSection(title: string, commands: Command[], text: string): Section {
  const matches = searchCommands(commands, text);
  const options = matches.map(({ name, icon: Icon, danger, shortcut, pick }) => ({
    ...{ key: name, danger, pick: () => pick() },
    content: (
      <>
        <Icon size={16} aria-hidden />
        <span className="clipped">{name}</span>
        {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
      </>
    ),
  }));
  return { title, options, closeness: closeness(matches[0]?.name.replace(LEAD_IN, ''), text) };
}

export function useSections(
  typed: string,
  onlyBeside: boolean,
  chooseBeside: () => void,
): Section[] {
  const [app, needs, isUnseen] = [useApp(), useNeeds(), useIsUnseen()];
  const { sessions } = useObservable(app.overview.listing);
  const onlyActions = !onlyBeside && typed.startsWith('>');
  const text = typed.slice(Number(onlyActions)).trim();
  const active = sessions.get(activePane.get() ?? '');
  const own = active ? sessionCommands(app, active, chooseBeside) : [];
  const pageWide = pageCommands(app, needs, useUnseen());
  const actions = onlyBeside
    ? []
    : [commandSection('This session', own, text), commandSection('Actions', pageWide, text)];
  const hidden = onlyBeside ? panesOf(route.get()) : [];
  const matches = useMatchingSessions(onlyActions ? '' : text, needs).filter(
    ({ sessionId }) => !onlyActions && !hidden.includes(sessionId),
  );
  const hasActions = actions.some(({ options }) => options.length > 0);
  const listed = matches.slice(0, hasActions ? SESSIONS_ABOVE_ACTIONS : MAX_SESSIONS);
  const found: Section = {
    title: 'Sessions',
    options: listed.map((facts) => sessionOption(facts, text, isUnseen(facts))),
    more: matches.length - listed.length,
    closeness: closeness(listed[0]?.title, text),
  };
  return [found, ...actions]
    .filter(({ options }) => options.length > 0)
    .sort((a, b) => b.closeness - a.closeness);
}
