export { SessionManager } from "./session-manager.ts";
