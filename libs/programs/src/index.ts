export { type Program, ProgramUnavailable, type ProgramWanted, provideProgram } from "./provide.ts";
export { freePort, isAlive } from "./processes.ts";
