// A stand-in for an agent's terminal interface. Each line is a prompt, which it takes after a pause, as
// real ones do. It works until the file that the prompt names exists, and `ask` shows a dialog twice.
import { existsSync, writeFileSync } from 'node:fs';

const draw = (title, text) => process.stdout.write(`\x1b]0;${title}\x07\x1b[2J\x1b[H${text}`);
const prompts = [];
const rest = () => draw('fake', `${prompts.join('\r\n')}\r\nprompt>`);
const ask = () => draw('fake', `Allow step ${3 - dialogs}?\r\n[yes] no`);
let [line, dialogs] = ['', 0];

function work(prompt) {
  if (prompt === 'quit') process.exit();
  prompts.push(prompt);
  if (prompt === 'ask') dialogs = 2;
  if (dialogs > 0) return ask();
  draw('* fake', 'thinking');
  const timer = setInterval(() => {
    if (!existsSync(prompt)) return;
    clearInterval(timer);
    rest();
    writeFileSync(`${prompt}.done`, '');
  }, 300);
}

function start() {
  // The shell restores line mode while this is suspended, which Node does not notice.
  process.stdin.setRawMode(false).setRawMode(true);
  rest();
}

process.stdin.setRawMode(true);
process.on('SIGCONT', start);
const startAt = Date.now() + Number(process.argv[2] ?? 0);
setTimeout(start, startAt - Date.now());
process.stdin.on('data', (keys) => {
  for (const key of Date.now() < startAt ? '' : String(keys)) {
    if (key === '\x1a') process.kill(0, 'SIGTSTP');
    else if (key !== '\r') line += key;
    else if (dialogs > 0) setTimeout(--dialogs > 0 ? ask : rest, 200);
    else if (line) setTimeout(work, 300, line);
    if (key === '\r') line = '';
  }
});
