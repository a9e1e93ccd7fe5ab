// The notes that accompany a result: sessions that have ended, and highlights on a screen.
import { describe, expect, it } from 'vitest';
import { describeWith } from '../../support/needs.js';
import { EXIT, onScreen } from '../../support/sessions.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, newProject } = sharedProjects();

describe.each(TRANSPORTS)('over %s, a session that has ended', (transport) => {
  async function withServer() {
    const project = newProject(transport);
    const client = await project.connect();
    await client.printed('true');
    const crash = async (session, starter = client) => {
      const command = `${project.gate(session)}; exit 3`;
      const { sessionId } = await starter.call('start', { session, command, timeoutMs: 0 });
      project.open(session);
      await (await stack.client.session(sessionId)).wait(EXIT);
    };
    return { ...project, ...client, crash };
  }

  it('is reported once, in the next result or error of any tool', async () => {
    const { attempt, crash } = await withServer();
    for (const [tool, args] of [
      ['exec', { command: 'true' }],
      ['screen', {}],
      ['search', { pattern: 'x' }],
      ['read', { session: 'nope' }],
    ]) {
      await crash(tool);
      expect((await attempt(tool, args)).text).toContain(
        `[meanwhile, ${tool}: ended with exit code 3`,
      );
      expect((await attempt(tool, args)).text).not.toContain('meanwhile');
    }
  });

  it('is reported to each client of the project, except in a result about that session', async () => {
    const { call, connect, crash } = await withServer();
    const [other, stranger] = [await connect(), await newProject(transport).connect()];
    await crash('web', other);
    expect((await other.call('read', { session: 'web' })).text).not.toContain('meanwhile');
    expect((await stranger.call('list')).notes).toEqual(['no sessions']);
    for (const each of [call, (await connect()).call])
      expect((await each('exec', { command: 'true' })).notes.at(-1)).toContain(
        'meanwhile, web: ended',
      );
  });
});

describe('a screen', () => {
  async function screenOf(drawing, transport = 'stdio') {
    const { call } = await newProject(transport).connect();
    const command = `printf '${drawing.replaceAll('<', '\\033[')}'; read x`;
    await call('start', { session: 'menu', command, until: [{ kind: 'input' }] });
    return call('screen', { session: 'menu' });
  }

  it.each(TRANSPORTS)('marks inverse video over %s, and explains the marks', async (transport) => {
    const { screen, notes } = await screenOf('  one\\n<7m  two <1mmore  <0m\\n  three', transport);
    expect([screen, notes[0]]).toEqual([
      '  one\n  «two more»\n  three',
      expect.stringContaining('«» marks'),
    ]);
  });

  it('marks the only coloured row of a list while the program waits for input', async () => {
    const { screen } = await screenOf('Pick:\\n  one\\n  <36mtwo<0m\\n  three');
    expect(screen).toBe('Pick:\n  one\n  «two»\n  three');
  });

  describeWith(['whiptail'], 'of a real menu', () => {
    it('shows the selection moving', async () => {
      const { call } = await newProject('stdio').connect();
      const command = 'whiptail --notags --menu Fruit 14 40 4 a apple b banana c cherry';
      const selected = ({ screen }) => screen.match(/«.*?»/g);
      const first = await call('exec', { command, until: [onScreen('Cancel')] });
      expect(selected(first)).toEqual(['«apple»']);
      expect(selected(await call('send', { keys: ['arrow_down'] }))).toEqual(['«banana»']);
    });
  });
});
