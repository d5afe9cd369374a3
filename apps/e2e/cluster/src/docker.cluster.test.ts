import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "@hexad/programs";
import { Child, needProgram, repositoryRoot, request, spawnHexad, TempDir } from "@hexad/testing";
import { composeProgram } from "@hexad/testing/programs";
import { shared } from "@hexad/testing/vitest";
import { expect, test } from "vitest";
import { MINUTE } from "./cluster.ts";
import { HOST, startGuest } from "./guest.ts";
import { VERSION } from "./registry.ts";
import { BREACH, HASH } from "./release.ts";

const PORTS = { passwords: 8081, breach: 8082, kv: 8083, tpu: 8084, flows: 8085, pagespeed: 8086 };
const TOKEN = "compose-admin-token";

/** testcontainers asks the engine for a port, and connects to the same number on the engine's host. */
const CHOSEN_PORTS = Array.from({ length: 8 }, (_, i) => 21_000 + i);

const fixture = shared(async () => {
  const local = {};
  for (const port of [2375, ...Object.values(PORTS)]) local[port] = await freePort();
  const forwards = [
    ...Object.entries(local).map(([inner, outer]) => [outer, inner]),
    ...CHOSEN_PORTS.map((port) => [port, port]),
  ];
  const guest = await startGuest("docker", {
    files: { "first-port": `${CHOSEN_PORTS[0]}` },
    toGuest: Object.fromEntries(forwards),
  });
  const poll = (ask) => guest.qemu.until(async () => (await ask().catch(() => undefined)) || sleep(3000), 20 * MINUTE);
  const engine = async (method, path) => {
    const answer = await fetch(`http://127.0.0.1:${local[2375]}${path}`, {
      method,
      signal: AbortSignal.timeout(method === "GET" ? 5000 : 20 * MINUTE),
    });
    const text = await answer.text();
    if (!answer.ok || text.includes('"error"')) throw new Error(`${path}: ${text.slice(-500)}`);
    return text;
  };
  const files = new TempDir();
  const env = { PATH: process.env.PATH, DOCKER_HOST: `tcp://127.0.0.1:${local[2375]}`, DOCKER_CONFIG: files.path };
  const dispose = () => Promise.all([guest, files].map((one) => one[Symbol.asyncDispose]()));
  await poll(() => engine("GET", "/_ping")).catch(async (error) => Promise.reject(error, await dispose()));
  return {
    poll,
    engine,
    env,
    files,
    urlOf: (service) => `http://127.0.0.1:${local[PORTS[service]]}`,
    [Symbol.asyncDispose]: dispose,
  };
});

test("the tests' global set-up starts its Redis in a container", async () => {
  const { env, engine, poll } = await fixture();
  const args = [
    join(repositoryRoot, "node_modules", "vitest", "vitest.mjs"),
    "run",
    "libs/rate-limit/src/limiter.test.ts",
  ];
  const given = { ...env, HOME: process.env.HOME, TESTCONTAINERS_RYUK_DISABLED: "true", NO_COLOR: "1" };
  const run = new Child(process.execPath, args, { cwd: repositoryRoot, env: given });
  const [output] = await Promise.all([
    run.output(),
    poll(
      async () => (await engine("GET", "/containers/json")).includes('"redis:7.0"') || run.process.exitCode !== null,
    ),
  ]);
  expect(output).toMatch(/^[1-9]\d* passed, 0 failed$/m);
  expect(await engine("GET", `/events?since=1&until=${Math.ceil(Date.now() / 1000) - 1}`)).toMatch(
    /"status":"start","id":"\w+","from":"redis:7.0"/,
  );
});

test("docker compose up serves all six", async () => {
  const { env, files, engine, poll, urlOf } = await fixture();
  // The guest reaches no package registry, so it is given what buildah has made of the same Dockerfile.
  for (const service of Object.keys(PORTS)) {
    const image = `${HOST}:5000/hexad:${VERSION}${service === "pagespeed" ? "-chromium" : ""}`;
    await engine("POST", `/images/create?fromImage=${image}`);
    await engine("POST", `/images/${image}/tag?repo=hexad-${service}&tag=latest`);
  }
  const { path } = await needProgram(composeProgram());
  const settings = {
    ...env,
    HEXAD_ADMIN_TOKEN: TOKEN,
    HEXAD_PAGESPEED_ALLOW: "kv:8080",
    HEXAD_TPU_PROCESS_SCRIPTS: "true",
  };
  // Under emulation, six health checks that each start Node would take the whole processor.
  const services = Object.fromEntries(Object.keys(PORTS).map((name) => [name, { healthcheck: { disable: true } }]));
  const composeFiles = [
    join(repositoryRoot, "docker", "compose.yaml"),
    files.write("slow.json", JSON.stringify({ services })),
  ];
  const compose = (...args) =>
    new Child(path, [...composeFiles.map((file) => `--file=${file}`), ...args], { env: settings });
  const inside = (service, ...args) => compose("exec", "-T", service, "hexad", ...args);
  const outside = (service, ...args) => spawnHexad(args, { HEXAD_URL: urlOf(service), HEXAD_ADMIN_TOKEN: TOKEN });
  const headers = { authorization: `Bearer ${TOKEN}`, "x-consul-token": TOKEN };
  const call = (service, at, options?) => request(urlOf(service), at, { headers, ...options });

  await compose("up", "--detach", "--no-build").output();
  for (const service of Object.keys(PORTS)) await poll(async () => (await call(service, "/readyz")).status === 200);

  // Under emulation, looking up Redis's name can take longer than a command waits.
  await poll(() => inside("passwords", "passwords", "import", "--partial", "-").output(`${HASH.prefix}${HASH.line}\n`));
  await poll(async () => (await call("passwords", `/range/${HASH.prefix}`)).text === HASH.line);
  await outside("breach", "breach", "import", "catalog", "-").output(JSON.stringify([BREACH]));
  expect((await call("breach", "/api/v3/breaches")).json()).toMatchObject([{ Name: "Shop" }]);
  await call("kv", "/v1/kv/colour", { method: "PUT", body: "green" });
  expect((await call("kv", "/v1/kv/colour?raw")).text).toBe("green");
  const { id, secret } = JSON.parse(await outside("flows", "keys", "create", "flows", "--json").output());
  expect(
    (await call("flows", "/v2/Flows", { headers: { authorization: `Basic ${btoa(`${id}:${secret}`)}` } })).json().flows,
  ).toEqual([]);

  const node = {
    acceleratorType: "v4-8",
    runtimeVersion: "default",
    metadata: { "startup-script": "#!/bin/sh\necho the script ran" },
  };
  const nodes = "/v2/projects/p/locations/local-a/nodes";
  await call("tpu", `${nodes}?nodeId=n`, {
    method: "POST",
    body: JSON.stringify(node),
    headers: { ...headers, "content-type": "application/json" },
  });
  const log = await poll(async () => /[^]*startup-script ended.*/.exec((await call("tpu", `${nodes}/n/log`)).text));
  expect(log[0]).toContain("the script ran");

  expect((await inside("pagespeed", "doctor", "pagespeed").run()).stdout).toMatch(
    /^(ok|warning) +pagespeed +(Chromium|sandbox)/m,
  );
  await compose("down", "--volumes").output();
});
