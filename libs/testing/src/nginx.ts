import type { ProgramWanted } from "@hexad/programs";

export const NGINX: ProgramWanted = {
  names: ["nginx"],
  version: { args: ["-v"], accept: /nginx\// },
  debian: ["nginx"],
  advice: "Install nginx.",
};
