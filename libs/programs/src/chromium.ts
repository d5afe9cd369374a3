import type { ProgramWanted } from "./provide.ts";

/** It needs too much of the system to be unpacked privately, so it is only looked for. */
export const CHROMIUM: ProgramWanted = {
  names: ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"],
  version: { args: ["--version"], accept: /Chrom(e|ium) \d+/ },
  advice: "Install it; on Debian: sudo apt-get install chromium",
};
