import { hash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "@hexad/programs";
import { Child, eventually, hexadEnv, repositoryRoot, request, TempDir } from "@hexad/testing";
import { shared } from "@hexad/testing/vitest";
import { expect, test, vi } from "vitest";

vi.setConfig({ testTimeout: 600_000 });

const inRepository = (...names) => join(repositoryRoot, ...names);

function blocks(page, language) {
  const text = readFileSync(inRepository(page), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);
}

const [quickStart, ownStart, imports, packaging, production, ...unknown] = blocks("README.md", "sh").map((block) =>
  block.trim().split("\n"),
);

/** A user's shell: without what the `npm test` around us has set, and with no public page in reach. */
function shell(line, cwd, settings = {}) {
  const all = Object.entries(hexadEnv({ HEXAD_PAGESPEED_PUBLIC: "false", ...settings }));
  const env = Object.fromEntries(all.filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig)$)/.test(name)));
  return new Child("bash", ["-c", `exec ${line}`], { cwd, env: { ...env, npm_config_prefer_offline: "true" } });
}

/** The README's own command, which fetches every dependency. */
export const installWithNpm = (files) => shell(packaging[1], files.join("project")).output();

/** Unpacks the tarball that the README's command names, and lends it the dependencies of this checkout. */
export async function unpackOnly(files) {
  const [tarball] = /\S+\.tgz/.exec(packaging[1]);
  mkdirSync(files.join("project/node_modules/hexad"), { recursive: true });
  await shell(`tar -xzf ${tarball} --strip-components=1 -C node_modules/hexad`, files.join("project")).output();
  symlinkSync(inRepository("node_modules"), files.join("node_modules"));
}

/** Runs the commands and examples of the manual. `install` puts the packed tarball into a user's project. */
export function manualSuite(install) {
  /** A clone that is built already. `.ci/check-install` starts from one that is not. */
  const workplace = shared(async () => {
    const files = new TempDir();
    files.write("hexad/scripts/setup.js", "");
    for (const name of ["package.json", "README.md", "dist"])
      cpSync(inRepository(name), files.join("hexad", name), { recursive: true });
    symlinkSync(inRepository("node_modules"), files.join("hexad/node_modules"));
    return files;
  });

  async function start(line) {
    const clone = (await workplace()).join("hexad");
    const child = shell(line, clone);
    await child.until(() => child.stdout.includes("Hexad is ready"), 120_000);
    const info = JSON.parse(readFileSync(join(clone, ".hexad/dev.json"), "utf8"));
    return { child, clone, info, [Symbol.asyncDispose]: () => child.stop() };
  }

  /** A project that has installed the tarball, with every TypeScript example of the manual compiled in it. */
  const project = shared(async () => {
    const files = await workplace();
    const cwd = files.join("project");
    files.write("project/package.json", '{ "type": "module" }');
    await shell(packaging[0], files.join("hexad")).output();
    await install(files);

    const examples = [...blocks("README.md", "ts"), ...blocks("docs/clients.md", "ts")];
    examples.forEach((code, i) => files.write(`project/example-${i}.ts`, code));
    files.write(
      "project/types.ts",
      `import { createClients } from "hexad";
    // @ts-expect-error: the clients are typed, so this field is refused.
    void createClients({ url: "" }).tpu.getNode({ nmae: "" });`,
    );
    const compilerOptions = {
      strict: true,
      module: "nodenext",
      target: "es2022",
      types: ["node"],
      typeRoots: [inRepository("node_modules/@types")],
    };
    files.write("project/tsconfig.json", JSON.stringify({ compilerOptions }));
    await shell(inRepository("node_modules/.bin/tsc"), cwd).output();
    return { cwd, files, [Symbol.asyncDispose]: async () => undefined };
  });

  test("the README has no command that these tests do not run, but for the one that runs them", () => {
    expect([quickStart.slice(1), ownStart.length, packaging.length, unknown]).toEqual([
      [expect.stringMatching(/^npm test /)],
      1,
      2,
      [],
    ]);
  });

  test("the README's way to production is the one that docs/kubernetes.md explains", () => {
    expect(blocks("docs/kubernetes.md", "sh").join("")).toContain(production.join("\n"));
  });

  test("the first command prints a curl line that works for each service, and a link to the console", async () => {
    await using server = await start(quickStart[0]);
    const lines = server.child.stdout.match(/curl .*/g);
    expect(lines).toHaveLength(6);
    for (const line of lines) expect(await shell(`${line} --fail --noproxy '*'`, server.clone).output()).not.toBe("");
    const [, shown, answer] = /^\$ (.*)\n(.*)/.exec(blocks("README.md", "console")[0]);
    const here = shown.replace("https://127.0.0.1:8443", server.info.httpsUrl);
    expect(await shell(`${here} --noproxy '*'`, server.clone).output()).toBe(answer);
    expect(server.child.stdout).toContain(`${server.info.httpUrl}/console/#token=${server.info.adminToken}`);
    expect((await request(server.info.httpUrl, "/console/")).text).toContain("<title>Hexad");
  });

  test("the imports serve the examples of both clients", async () => {
    const { cwd, files } = await project();
    await using server = await start(ownStart[0]);
    const { clone, info } = server;
    const everyPrefix = Array.from(
      { length: 16 ** 5 },
      (_, n) => `${n.toString(16).padStart(5, "0")}${"0".repeat(35)}:1\n`,
    );
    files.write("hexad/pwnedpasswords.txt", `${everyPrefix.join("")}${hash("sha1", "test")}:7\n`);
    files.write("hexad/breaches.json", JSON.stringify([{ Name: "Adobe", Title: "Adobe", BreachDate: "2013-10-04" }]));
    files.write("hexad/list.txt", "ann@example.com\n");
    let printed;
    for (const line of imports) printed = await shell(line, clone).output();

    files.write("hexad/hibp.js", blocks("README.md", "js")[0].replace("https://127.0.0.1:8443", info.httpsUrl));
    const settings = { NODE_EXTRA_CA_CERTS: ".hexad/tls/ca.pem", API_KEY: /\b[\da-f]{32}\b/.exec(printed)[0] };
    expect(await shell("node hibp.js", clone, settings).output()).toBe("7\n[ { Name: 'Adobe' } ]\n");
    const typed = shell("node example-1.js", cwd, { HEXAD_URL: info.httpUrl, HEXAD_ADMIN_TOKEN: info.adminToken });
    expect(await typed.output()).toBe("[ 'Adobe' ]\n");
  });

  test("the examples that start Hexad run from the tarball", async () => {
    const { cwd } = await project();
    expect(await shell("node example-0.js", cwd).output()).toBe("true\n");
    expect(await shell("node --test-reporter=tap example-2.js", cwd).output()).toContain("# pass 1");
    const proto = await shell(`node -p 'require.resolve("hexad/proto/hexad/kv/v1/kv.proto")'`, cwd).output();
    expect(readFileSync(proto.trim(), "utf8")).toContain("service KvService");
  });

  test("every client is signed in, and stopping leaves no worker and no file", async () => {
    const { cwd, files } = await project();
    files.write(
      "project/all.js",
      `import { dirname } from "node:path";
    import { WorkerService } from "hexad/contracts/hexad/tpu/v1/tpu_pb";
    import { startHexad } from "hexad/testing";
    const settings = { HEXAD_PAGESPEED_PUBLIC: "false", HEXAD_TPU_PROCESS_SCRIPTS: "true" };
    const hexad = await startHexad({ demo: true, settings });
    try {
      const parent = "projects/demo/locations/local-a";
      const node = { acceleratorType: "v4-8", runtimeVersion: "default", metadata: { "startup-script": "echo pid $$; exec sleep 300" } };
      const { name } = await hexad.tpu.createNode({ parent, nodeId: "n", node });
      const readLog = () => hexad.admin("tpu", WorkerService).readLog({ name: parent + "/nodes/n" }).catch(() => ({}));
      while (!(await hexad.tpuOperations.getOperation({ name })).done || !(await readLog()).text?.includes("pid")) {
        await new Promise((resolve) => setTimeout(resolve, 50));
      }
      const { sampleUrl } = await hexad.pagespeed.getCapabilities({});
      const counts = [
        (await hexad.passwords.getRange({ prefix: "5BAA6" })).range.entries,
        (await hexad.breach.listSubscribedDomains({})).domains,
        (await hexad.kv.read({ key: "demo/about" })).entries,
        (await hexad.kvSessions.listSessions({})).sessions,
        (await hexad.flows.listFlows({})).flows,
        (await hexad.pagespeed.analyze({ url: sampleUrl })).resources.slice(0, 1),
      ].map(({ length }) => length);
      console.log(JSON.stringify({ counts, worker: +/pid (\\d+)/.exec((await readLog()).text)[1], data: dirname(dirname(hexad.caFile)) }));
    } finally {
      await hexad.stop();
    }`,
    );
    const { counts, worker, data } = JSON.parse(await shell("node all.js", cwd).output());
    expect([counts, existsSync(data)]).toEqual([[1, 1, 1, 0, 1, 1], false]);
    await eventually(() => !isAlive(worker));
  });

  test("a bad setting is reported, and a test process that dies takes its Hexad with it", async () => {
    const { cwd, files } = await project();
    files.write(
      "project/dies.js",
      `import { startHexad } from "hexad/testing";
    await startHexad({ settings: { HEXAD_LOG_LEVEL: "loud" } }).catch((error) => console.log(error.message));
    await startHexad({ settings: { HEXAD_DATA_DIR: "data" } });
    process.kill(process.pid, "SIGKILL");`,
    );
    expect((await shell("node dies.js", cwd).run()).stdout).toContain("HEXAD_LOG_LEVEL must be one of");
    const { pid } = JSON.parse(readFileSync(join(cwd, "data/dev.json"), "utf8"));
    await eventually(() => !isAlive(pid));
  });
}
