export { consolePages } from "./pages.ts";
export { startConsole } from "./standalone.ts";
export { upstreamsOf } from "./upstream.ts";
