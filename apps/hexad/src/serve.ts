import { startServer } from "@hexad/server";
import { type Environment } from "@hexad/service";
import { services, toServe } from "./services.ts";
import { runUntilStopped } from "./stop-signal.ts";

export function serve(env: Environment, names: string[]): Promise<void> {
  const chosen = services.filter(({ name }) => names.includes(name) || names.includes("all"));
  const start = async () => startServer({ env, ...(await toServe(chosen)) });
  return runUntilStopped(start, { services: chosen.map(({ name }) => name) });
}
