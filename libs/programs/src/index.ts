export {
  cacheDirectory,
  findExecutable,
  type Program,
  ProgramUnavailable,
  type ProgramWanted,
  provideDebianFiles,
  provideProgram,
} from "./provide.ts";
export { freePort, isAlive } from "./processes.ts";
export { CHROMIUM } from "./chromium.ts";
