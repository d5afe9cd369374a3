import { startConsole } from "@hexad/console";
import type { Environment } from "@hexad/service";
import { allServices } from "./services.ts";
import { runUntilStopped } from "./stop-signal.ts";

export function runConsole(env: Environment): Promise<void> {
  const names = allServices.map(({ name }) => name);
  return runUntilStopped(() => startConsole(env, names));
}
