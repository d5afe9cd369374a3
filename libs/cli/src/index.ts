export { CommandContext, type DevInfo, devFile, type DevKey, runningDev } from "./context.ts";
export {
  closingCounts,
  count,
  importCommand,
  notify,
  printResult,
  resultCommand,
  table,
  wholeNumber,
  withProgress,
} from "./output.ts";
export type { DevSetup, HexadService } from "./service.ts";
export { interruptible } from "./interrupt.ts";
