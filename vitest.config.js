import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { watForVite } from "./scripts/wat-plugin.js";

const luaAsText = {
  name: "lua-as-text",
  transform: (source, id) => (id.endsWith(".lua") ? `export default ${JSON.stringify(source)};` : undefined),
};

const [ALL, SLOW, RELEASE] = ["**/*.test.ts", "**/*.slow.test.ts", "**/*.release.test.ts"];
const CLUSTER = "**/*.cluster.test.ts";

/** The files of each `--mode`. Without one, as in a project's Nx target, vitest runs the fast and the slow ones. */
const TIERS = {
  fast: { include: [ALL], exclude: [SLOW, RELEASE, CLUSTER] },
  slow: { include: [SLOW], exclude: [] },
  release: { include: [RELEASE], exclude: [] },
  cluster: { include: [CLUSTER], exclude: [] },
  test: { include: [ALL], exclude: [RELEASE, CLUSTER] },
};

/** With HEXAD_TEST_REDIS, only what depends on Redis's topology runs. */
const TOPOLOGY = {
  include: ["**/*.topology.test.ts", "libs/{auth,lock,rate-limit}/src/*.test.ts"],
  exclude: [],
};

/** With HEXAD_TEST_ETCD, kv's tests of its API and its real clients run on etcd. */
const ON_ETCD = {
  include: [
    "apps/e2e/kv/src/{acl,catalog,clients,login,rest,rpc.topology,snapshots.topology,odd-input.slow,differential.slow}.test.ts",
  ],
  exclude: [],
};

/** One emulated machine at a time, on which everything takes twenty times as long. */
const IN_GUESTS = {
  globalSetup: "apps/e2e/cluster/src/global-setup.ts",
  maxWorkers: 1,
  testTimeout: 45 * 60_000,
  hookTimeout: 5 * 60_000,
};

/** The files that take longest. */
const LONGEST = /(browser|views|cluster|clients|manual|driver)\.slow|histories|conformance|\/(import|dev)\.test/;

/** Starts long files first and unit tests last, so that no worker is left to finish alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (LONGEST.test(moduleId) ? 0 : /\/e2e\/|\.slow\./.test(moduleId) ? 1 : 2);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig(({ mode }) => {
  const { HEXAD_TEST_REDIS, HEXAD_TEST_ETCD } = process.env;
  const { include, exclude } = HEXAD_TEST_REDIS ? TOPOLOGY : HEXAD_TEST_ETCD ? ON_ETCD : TIERS[mode];
  return {
    plugins: [luaAsText, watForVite],
    // Node 20 has no `await using`, so it is compiled away.
    oxc: { target: "node20" },
    test: {
      include,
      exclude: ["**/{node_modules,.git,.nx,dist}/**", ...exclude],
      globalSetup: "libs/testing/src/global-setup.ts",
      setupFiles: "libs/testing/src/setup.ts",
      reporters: ["default", "./scripts/summary-reporter.js"],
      sequence: { sequencer: LongestFirst },
      // Loading the libraries anew for each file took a fifth of the time. Some release tests set the environment.
      isolate: mode === "release",
      testTimeout: 60_000,
      hookTimeout: 120_000,
      // One more than CI has cores, since many tests wait for a lease or a session to run out.
      maxWorkers: 3,
      ...(mode === "cluster" && IN_GUESTS),
    },
  };
});
