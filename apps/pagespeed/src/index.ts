import { keyAdminHandlers } from "@hexad/auth";
import type { HexadService } from "@hexad/cli";
import { KeyService } from "@hexad/contracts/hexad/pagespeed/v1/keys_pb";
import { implement } from "@hexad/server";
import { Gauge, type Registry } from "prom-client";
import { Analyser } from "./analyser.ts";
import { checkBrowser } from "./check-up.ts";
import { addCommands } from "./commands.ts";
import { devSetup } from "./demo.ts";
import { Callers } from "./keys.ts";
import { pagespeedDialect } from "./rest.ts";
import { pagespeedRpcs } from "./rpc.ts";
import { settings as schema } from "./settings.ts";

export const pagespeed: HexadService<typeof schema> = {
  name: "pagespeed",
  summary: "loads a page and scores it",
  prefixes: ["/pagespeedonline/", "/v4/runpagespeed", "/v5/runpagespeed"],
  settings: schema,
  keyService: KeyService,
  commands: addCommands,
  checkUp: checkBrowser,
  dev: devSetup,

  async start({ settings, log, metrics, isAdminToken, draining, redis }) {
    const reachesInside = settings.allow !== undefined || settings.credentialsFile !== undefined;
    if (!settings.requireKey && reachesInside) {
      log.warn("HEXAD_PAGESPEED_REQUIRE_KEY=false is ignored, since there is an allow list or a credentials file");
    }
    const analyser = await Analyser.start(settings);
    const admitsAnonymous = !settings.requireKey && !reachesInside;
    const callers = new Callers(await redis(), { rpm: settings.rpm, admitsAnonymous, isAdminToken });
    draining.addEventListener("abort", () => analyser.drain());
    measureQueues(analyser, metrics);
    return {
      rpcs: [pagespeedRpcs(analyser, settings), implement(KeyService, keyAdminHandlers(callers.keys, callers))],
      dialect: pagespeedDialect,
      authenticate: (headers) => callers.authenticate(headers),
      keys: callers.keys,
      stop: () => analyser[Symbol.asyncDispose](),
    };
  },
};

function measureQueues({ pools }: Analyser, metrics: Registry): void {
  new Gauge({
    name: "hexad_pagespeed_runs",
    help: "Runs in progress and in the queue.",
    labelNames: ["version", "state"],
    registers: [metrics],
    collect() {
      for (const [version, { running, waiting }] of Object.entries(pools)) {
        this.set({ version, state: "running" }, running);
        this.set({ version, state: "waiting" }, waiting);
      }
    },
  });
}
