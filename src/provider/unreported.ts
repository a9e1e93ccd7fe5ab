// What the provider returns where the front end's types require a value that Holdfast does not report.

/** The front end prints it as it is. As `never` it passes for any of the values that those types list. */
export const UNREPORTED = '?' as never;
