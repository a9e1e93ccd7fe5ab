// Fetches a screen of any size: in one reply if it fits, and otherwise in pages.
import { FIRST_PAGE } from '../protocol/defaults.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Params, Result } from '../protocol/methods.js';
import type { Screen } from '../protocol/screen.js';

/** Paging starts over if the supervisor restarts between two pages and loses the snapshot. */
const MAX_ATTEMPTS = 3;

type ScreenParams = Omit<Params<'terminal.screen'>, 'sessionId'>;
type CallScreen = (params: ScreenParams) => Promise<Result<'terminal.screen'>>;

async function joinPages(callScreen: CallScreen, params: ScreenParams): Promise<Screen> {
  const { format = 'text' } = params;
  let contents = '';
  for (let page = FIRST_PAGE; ;) {
    const { screen, part = '', nextPage } = await callScreen({ ...params, page });
    contents += part;
    if (nextPage === undefined)
      return { ...screen, [format]: format === 'cells' ? JSON.parse(contents) : contents };
    page = nextPage;
  }
}

export async function fetchScreen(callScreen: CallScreen, params: ScreenParams): Promise<Screen> {
  try {
    return (await callScreen(params)).screen;
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== 'payload_too_large') throw error;
  }
  for (let attempt = 1; ; attempt++) {
    try {
      return await joinPages(callScreen, params);
    } catch (error) {
      const snapshotLost = error instanceof HoldfastError && error.details?.param === 'page';
      if (!snapshotLost || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
