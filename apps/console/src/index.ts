export { consolePages } from "./pages.ts";
export { startConsole } from "./standalone.ts";
export { type Upstream, upstreamsOf } from "./upstream.ts";
