export { InputError, type Progress } from "./input-error.ts";
export { type LineBlock, readLineBlocks, readLines, readText } from "./lines.ts";
export { displayName, readUtf8 } from "./source.ts";
export { parseIsoTime } from "./iso-time.ts";
