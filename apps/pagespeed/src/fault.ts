import { MAX_REDIRECTS, MAX_RESOURCES, MAX_RUN_BYTES } from "./limits.ts";

export type FaultKind =
  | "DENIED"
  | "UNKNOWN_HOST"
  | "UNREACHABLE"
  | "INSECURE"
  | "BAD_STATUS"
  | "NOT_HTML"
  | "TOO_MANY_REDIRECTS"
  | "TOO_LARGE"
  | "TIMED_OUT"
  | "CRASHED";

/** Why a page or a resource cannot be had. It is the page's doing, so the caller may read all of it. */
export class Fault extends Error {
  constructor(
    readonly kind: FaultKind,
    message: string,
    /** Lighthouse's own name for it, if Lighthouse found it. */
    readonly lighthouseCode?: string,
  ) {
    super(message);
  }
}

/** Chromium is missing or does not start, which only the operator can mend. */
export class BrowserUnavailable extends Error {}

export const tooManyRedirects = () => new Fault("TOO_MANY_REDIRECTS", `it redirects more than ${MAX_REDIRECTS} times`);

export const tooManyResources = () => new Fault("TOO_LARGE", `it loads more than ${MAX_RESOURCES} resources`);

export const tooManyBytes = () => new Fault("TOO_LARGE", `it loads more than ${MAX_RUN_BYTES >> 20} MiB`);
