import { eventually } from "@hexad/testing";
import { expect } from "vitest";
import { node, requestFor, slices } from "./api.ts";
import { scenarios } from "./scenarios.ts";

/** What every driver must do. `fixture` gives a deployment with 16 v4 chips and 4 GPUs, and the API of its one replica. */
export function driverSuite(fixture) {
  const scenario = scenarios(fixture);

  scenario("a node is READY because its worker runs, and STOPPED because it has ended", async ({ api, deployment }) => {
    const { response } = await api.create("a");
    expect(response).toMatchObject({
      state: "READY",
      health: "HEALTHY",
      networkEndpoints: [{ ipAddress: "127.0.0.1" }],
    });
    expect([deployment.running(), await api.chipsInUse()]).toEqual([["a/0"], 4]);
    expect(Object.keys(deployment.workers()[0].env).filter((name) => /^HEXAD|HOSTNAMES/.test(name))).toEqual([]);
    await eventually(() => api.log("nodes/a"));
    expect((await api.hexad.run(["tpu", "logs", "a"])).stdout).toBe("worker 0 of a is up\n");
    const exec = await api.hexad.run(["tpu", "exec", "a", "--", "printenv", "TPU_NAME"]);
    expect(exec).toEqual({ code: 0, stdout: "a\n", stderr: "" });

    expect((await api.change("POST", "nodes/a:stop")).response.state).toBe("STOPPED");
    expect([deployment.running(), await api.chipsInUse()]).toEqual([[], 0]);
    expect((await api.change("POST", "nodes/a:stop")).response.state).toBe("STOPPED");
    expect((await api.change("POST", "nodes/a:start")).response.state).toBe("READY");
    expect(deployment.running()).toEqual(["a/0"]);

    await api.deleteNode("a");
    expect([deployment.running(), await api.state("nodes/a")]).toEqual([[], "GONE"]);
  });

  scenario(
    "worker ids run from 0 without gaps, and survive a repair, a reset and a restart",
    async ({ api, deployment }) => {
      const ids = ["q/0", "q/1", "q/2", "q/3"];
      const pids = () => deployment.workers().map(({ pid }) => pid);
      const replaced = (pid) => eventually(() => pids().filter((other) => other !== pid).length === 4);
      await api.queue("q", requestFor(node("v4-32")));
      await api.reaches("queuedResources/q", "ACTIVE");
      expect(deployment.running()).toEqual(ids);
      expect(new Set(deployment.workers()[3].env.TPU_WORKER_HOSTNAMES.split(",").keys())).toEqual(
        new Set([0, 1, 2, 3]),
      );
      expect(await api.refusal("POST", "nodes/q:stop")).toBe("CANNOT_STOP");

      const first = pids();
      deployment.kill("q/2");
      await replaced(first[2]);
      await api.reaches("nodes/q", "READY");
      expect([deployment.running(), pids().toSpliced(2, 1)]).toEqual([ids, first.toSpliced(2, 1)]);

      expect((await api.change("POST", "queuedResources/q:reset")).response.state.state).toBe("ACTIVE");
      const second = pids();
      expect([deployment.running(), second.filter((pid) => first.includes(pid))]).toEqual([ids, []]);

      await api.hexad.child.stop();
      deployment.kill("q/1");
      api.hexad = await deployment.replica();
      await replaced(second[1]);
      await api.reaches("nodes/q", "READY");
      expect([deployment.running(), pids().toSpliced(1, 1)]).toEqual([ids, second.toSpliced(1, 1)]);
      expect((await api.get("nodes/q")).networkEndpoints).toHaveLength(4);
    },
  );

  scenario(
    "a killed spot worker shows PREEMPTED, and its name can be reused after deletion",
    async ({ api, deployment }) => {
      const spot = node("v4-16", { schedulingConfig: { spot: true } });
      const { response: first } = await api.create("s", spot);
      deployment.kill("s/1");
      await api.reaches("nodes/s", "PREEMPTED");
      await eventually(async () => (await api.chipsInUse()) === 0);
      expect(deployment.running()).toEqual([]);
      expect(await api.refusal("POST", "nodes/s:start")).toBe("WRONG_STATE");
      expect(await api.refusal("POST", "nodes?nodeId=s", spot)).toBe("RESOURCE_EXISTS");

      await api.deleteNode("s");
      const { response: second } = await api.create("s", spot);
      expect([second.state, second.id === first.id, deployment.running()]).toEqual(["READY", false, ["s/0", "s/1"]]);
    },
  );

  scenario("a worker that cannot start fails the create, with its last words", async ({ api, deployment }) => {
    const { error } = await api.create("b", node("v4-8", { runtimeVersion: "broken" }));
    expect(error).toMatchObject({ code: 13, message: expect.stringMatching(/status 3.*no such library/) });
    expect(await api.log("nodes/b")).toBe("no such library\n".repeat(3));
    expect([await api.state("nodes/b"), deployment.running(), await api.chipsInUse()]).toEqual(["GONE", [], 0]);
  });

  scenario(
    "a failed request holds no capacity, though some of its workers had started",
    async ({ api, deployment }) => {
      const nodeSpec = [{ node: node("v4-8") }, { node: node("v4-16", { runtimeVersion: "second-fails" }) }];
      await api.queue("f", { tpu: { nodeSpec } });
      await api.reaches("queuedResources/f", "FAILED");
      expect([deployment.running(), await api.nodes(), await api.chipsInUse()]).toEqual([[], [], 0]);
      expect((await api.get("queuedResources/f")).state.failedData.error.message).toContain("worker 1");
    },
  );

  for (const [initiator, lose, left] of [
    ["USER", ({ api }) => api.deleteNode("m-1"), []],
    ["SERVICE", ({ deployment }) => deployment.kill("m-1/0"), ["PREEMPTED"]],
  ]) {
    scenario(`a request that is suspended by the ${initiator} holds no capacity`, async ({ api, deployment }) => {
      await api.queue("m", { ...slices(3, node()), spot: {} });
      await api.reaches("queuedResources/m", "ACTIVE");
      expect(deployment.running()).toEqual(["m-0/0", "m-1/0", "m-2/0"]);
      expect(await api.refusal("DELETE", "queuedResources/m")).toBe("FORCE_NEEDED");
      await lose({ api, deployment });
      await api.reaches("queuedResources/m", "SUSPENDED");
      expect([deployment.running(), await api.chipsInUse()]).toEqual([[], 0]);
      expect((await api.get("queuedResources/m")).state.stateInitiator).toBe(initiator);
      expect((await api.nodes()).map(({ state }) => state)).toEqual(left);
      await api.change("DELETE", "queuedResources/m");
      expect(await api.nodes()).toEqual([]);
    });
  }

  scenario(
    "a large request at the head is not starved by small ones, nor passed by a create",
    async ({ api, deployment }) => {
      await Promise.all([api.create("x"), api.create("y"), api.create("z")]);
      await api.change("POST", "nodes/z:stop");
      await api.queue("large", requestFor(node("v4-32")));
      await api.queue("small", requestFor(node()));
      expect((await api.create("direct")).error.code).toBe(8);
      expect((await api.change("POST", "nodes/z:start")).error.code).toBe(8);
      expect((await api.get("queues")).queues[0]).toMatchObject({
        chipsInUse: 8,
        entries: [{ reason: expect.stringContaining("waits for chips") }, { position: 2 }],
      });
      await api.deleteNode("x");
      expect([deployment.running(), await api.state("nodes/z")]).toEqual([["y/0"], "STOPPED"]);

      await api.deleteNode("y");
      await api.reaches("queuedResources/large", "ACTIVE");
      expect(await api.state("queuedResources/small")).toBe("WAITING_FOR_RESOURCES");
      await api.deleteQueued("large");
      await api.reaches("queuedResources/small", "ACTIVE");
      expect(deployment.running()).toEqual(["small/0"]);
    },
  );

  scenario(
    "a request starts all its nodes or none, and never if it is deleted while it waits",
    async ({ api, deployment }) => {
      await api.create("x", node("v4-16"));
      await api.queue("gone", slices(3, node()));
      await api.queue("next", requestFor(node("v4-32")));
      expect((await api.create("direct")).error.code).toBe(8);
      expect(deployment.running()).toEqual(["x/0", "x/1"]);

      await api.change("DELETE", "queuedResources/gone");
      await api.deleteNode("x");
      await api.reaches("queuedResources/next", "ACTIVE");
      expect((await api.nodes()).map(({ name }) => name.split("/").at(-1))).toEqual(["next"]);
    },
  );

  scenario("a full pool does not block another pool", async ({ api, deployment }) => {
    await Promise.all([api.create("g1", node("gpu-2")), api.create("g2", node("gpu-2"))]);
    await api.queue("waits", requestFor(node("gpu-2")));
    await api.queue("runs", requestFor(node()));
    await api.reaches("queuedResources/runs", "ACTIVE");
    expect(await api.state("queuedResources/waits")).toBe("WAITING_FOR_RESOURCES");
    expect(deployment.running()).toEqual(["g1/0", "g2/0", "runs/0"]);
  });

  scenario("chips stay held until a worker that ignores SIGTERM is gone", async ({ api, deployment }) => {
    await api.create("old", node("v4-32", { runtimeVersion: "stubborn" }));
    await api.queue("new", requestFor(node()));
    await api.call("DELETE", "nodes/old");
    const seen = await eventually(() => deployment.running().includes("new/0") && deployment.running());
    expect(seen).toEqual(["new/0"]);
  });

  scenario(
    "a startup script runs as it was written, and its end does not end the worker",
    async ({ api, deployment }) => {
      const script = `#!/bin/sh\necho '$$ $(TPU_NAME)' "$TPU_NAME/$TPU_WORKER_ID"\nexit 7\n`;
      await api.create("n", node("v4-16", { metadata: { "startup-script": script } }));
      const log = await eventually(async () => {
        // Until the worker's first output has been stored, the answer is an error.
        const { text = "" } = (await api.send("GET", "nodes/n/log?worker=1")).json();
        return text.includes("startup-script ended with status 7") && text;
      });
      expect(log).toContain("$$ $(TPU_NAME) n/1\n");
      expect([deployment.running(), await api.state("nodes/n")]).toEqual([["n/0", "n/1"], "READY"]);
    },
  );

  scenario("an id that is no name for a pod or a file works all the same", async ({ api, deployment }) => {
    const id = encodeURIComponent("A_b.~+%2F..");
    expect((await api.create(id)).response.state).toBe("READY");
    expect([deployment.running(), await api.state(`nodes/${id}`)]).toEqual([["A_b.~+%2F../0"], "READY"]);
    await api.deleteNode(id);
  });
}
