import { acquireLease } from "@hexad/lock";
import { connectTestRedis } from "@hexad/testing";
import { afterEach, expect, test, vi } from "vitest";
import { parseCatalog } from "../catalog/load.ts";
import { checkedRequest } from "../queued-request.ts";
import { createQueued, deleteQueued } from "../queued-resources.ts";
import { Store } from "../store/store.ts";
import { Pass } from "./pass.ts";

const QUEUED = "projects/p/locations/a/queuedResources/q";
const NODE = "projects/p/locations/a/nodes/q-0";
const timeouts = { scheduleMs: 60_000, startMs: 900_000 };
const pools = { p: { location: "a", types: ["v6e-1"], chips: 256 } };
const catalog = parseCatalog({ locations: { a: {} }, runtimeVersions: { default: {} }, pools }, "process");

afterEach(() => void vi.useRealTimers());

/** One request in a real store. Its workers are whatever the test says, for orders of events that are hard to cause. */
async function requested(nodeCount, terms = {}) {
  const redis = await connectTestRedis();
  const lease = await acquireLease(redis, { name: "reconciler", tag: "tpu", ttlMs: 600_000 });
  const store = new Store(redis);
  const workers = new Map();
  const control = {
    workers: () => new Map(workers),
    fit: (wanted) => wanted.map(() => ({})),
    launch: vi.fn(async ({ launch }) => void workers.set(launch, { phase: "unplaced" })),
    end: async (launch) => !workers.delete(launch),
    forget: vi.fn(),
  };
  const shop = { store, catalog, driver: { home: "here" }, timeouts, onFailure: vi.fn() };

  const node = { acceleratorType: "v6e-1", runtimeVersion: "default" };
  const given = { ...terms, tpu: { nodeSpec: [{ multiNodeParams: { nodeCount }, node }] } };
  const request = checkedRequest(given, { project: "p", location: "a", id: "q" }, { rules: { catalog }, now: 0 });
  await store.transact((tx) => createQueued(tx, QUEUED, request, "v2"));

  async function settle() {
    for (let quiet = 0; quiet < 2;) quiet = (await new Pass(shop, control, lease).run()) ? 0 : quiet + 1;
    return [(await store.get("queuedResources", QUEUED))?.state, (await store.get("nodes", NODE))?.state];
  }
  return {
    store,
    workers,
    control,
    settle,
    allBecome(phase) {
      for (const launch of workers.keys()) workers.set(launch, { phase });
      return settle();
    },
    async [Symbol.asyncDispose]() {
      await lease.release();
      redis[Symbol.dispose]();
    },
  };
}

const skipAhead = (ms) => vi.setSystemTime(Date.now() + ms);

test("the time that the cluster was away does not count against a pod that has no machine yet", async () => {
  await using it = await requested(1);
  const launch = it.control.launch.getMockImplementation();
  it.control.launch.mockRejectedValue(new Error("connection refused"));
  await it.settle();
  skipAhead(2 * timeouts.scheduleMs);
  it.control.launch.mockImplementation(launch);
  expect(await it.settle()).toEqual(["PROVISIONING", "CREATING"]);

  skipAhead(timeouts.scheduleMs + 1);
  expect(await it.settle()).toEqual(["FAILED", undefined]);
});

test.each([
  [{ spot: {} }, ["SUSPENDED", "PREEMPTED"], 1],
  [{}, ["ACTIVE", "REPAIRING"], 2],
])("a worker of %j that is first not ready and then gone leaves %j", async (terms, states, launches) => {
  await using it = await requested(1, terms);
  await it.settle();
  expect(await it.allBecome("ready")).toEqual(["ACTIVE", "READY"]);
  expect(await it.allBecome("starting")).toEqual(["ACTIVE", "REPAIRING"]);
  it.workers.clear();
  expect(await it.settle()).toEqual(states);
  expect(it.control.launch).toHaveBeenCalledTimes(launches);
});

test("the work of deleting a request grows with its nodes, and not with their square", async () => {
  const nodes = 32;
  await using it = await requested(nodes);
  await it.settle();
  await it.allBecome("ready");
  await it.store.transact((tx) => deleteQueued(tx, QUEUED, true, "v2"));
  const commit = vi.spyOn(it.store, "commit");
  expect(await it.settle()).toEqual([undefined, undefined]);
  expect(it.control.forget).toHaveBeenCalledTimes(nodes);
  expect(commit.mock.calls.length).toBeLessThan(3 * nodes);
});
