// Fetches a screen of any size: in one reply if it fits, and otherwise in pages.
import { FIRST_PAGE } from '../protocol/defaults.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Params, Result } from '../protocol/methods.js';
import type { Screen } from '../protocol/screen.js';

/** A supervisor that restarts between two pages no longer holds the screen. */
const MAX_ATTEMPTS = 3;

type Request = Omit<Params<'terminal.screen'>, 'sessionId'>;
type Fetch = (params: Request) => Promise<Result<'terminal.screen'>>;

async function joinPages(fetch: Fetch, params: Request): Promise<Screen> {
  const { format = 'text' } = params;
  let contents = '';
  for (let page = FIRST_PAGE; ;) {
    const { screen, part = '', nextPage } = await fetch({ ...params, page });
    contents += part;
    if (nextPage === undefined)
      return { ...screen, [format]: format === 'cells' ? JSON.parse(contents) : contents };
    page = nextPage;
  }
}

export async function fetchScreen(fetch: Fetch, params: Request): Promise<Screen> {
  try {
    return (await fetch(params)).screen;
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== 'payload_too_large') throw error;
  }
  for (let attempt = 1; ; attempt++) {
    try {
      return await joinPages(fetch, params);
    } catch (error) {
      const dropped = error instanceof HoldfastError && error.details?.param === 'page';
      if (!dropped || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
