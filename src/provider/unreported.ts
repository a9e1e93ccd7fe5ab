// The placeholder for values that the front end's types require but Holdfast does not report.

/** The front end prints it as is. The cast to `never` lets it stand in for any type. */
export const UNREPORTED = '?' as never;
