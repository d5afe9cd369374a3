export { CommandContext, type DevInfo, devFile, type DevKey, runningDev } from "./context.ts";
export { count, notify, printResult, resultCommand, table, withProgress } from "./output.ts";
export type { DevSetup, HexadService } from "./service.ts";
export { interruptible } from "./interrupt.ts";
