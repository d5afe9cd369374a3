import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { freePort } from "@hexad/programs";
import { redisServerProgram } from "@hexad/redis";
import { Child, needProgram, request, spawnHexad, TempDir } from "@hexad/testing";
import { podOf } from "./helm.ts";

/**
 * Runs a rendered chart's containers as local processes, with their own commands, variables and volumes. Only what a
 * pod's isolation gives is changed: paths, ports and the addresses of Services.
 */
export class LocalRelease {
  files = new TempDir();
  /** Local addresses, by <Service>:<port>. */
  addresses = new Map();
  children = [];

  constructor(readonly rendered) {}

  secret(name, key) {
    return atob(this.rendered.get("Secret", name).data[key]);
  }

  setSecret(name, key, value) {
    this.rendered.get("Secret", name).data[key] = btoa(value);
  }

  /** A container's variables, as the kubelet would work them out. */
  envOf(workload) {
    const { containers, volumes = [] } = podOf(workload);
    const env = {};
    for (const { name, value, valueFrom } of containers[0].env) {
      const from = valueFrom?.secretKeyRef;
      const expanded = value?.replace(/\$\$|\$\((\w+)\)/g, (_, other) => (other ? env[other] : "$"));
      env[name] = from ? this.secret(from.name, from.key) : expanded;
    }
    const mounts = containers[0].volumeMounts.map(({ name, mountPath }) => [
      mountPath,
      this.directoryOf(volumes.find((volume) => volume.name === name)),
    ]);
    const localised = (value) => {
      const [mountPath = "", directory = ""] = mounts.find(([path]) => `${value}/`.startsWith(`${path}/`)) ?? [];
      const path = directory + value.slice(mountPath.length);
      return path.replace(/hexad-[a-z-]+:\d+/, (service) => this.addresses.get(service) ?? "127.0.0.1:1");
    };
    return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, localised(value)]));
  }

  directoryOf({ configMap, persistentVolumeClaim } = {}) {
    const name = configMap?.name ?? persistentVolumeClaim?.claimName ?? "scratch";
    const directory = this.files.join(name);
    mkdirSync(directory, { recursive: true });
    const data = configMap ? this.rendered.get("ConfigMap", name).data : {};
    for (const [file, text] of Object.entries(data)) this.files.write(`${name}/${file}`, text);
    return directory;
  }

  /** Starts the StatefulSet's Redis, or starts it again on the same data, and waits for its own probe. */
  async startRedis(name) {
    const workload = this.rendered.get("StatefulSet", name);
    const { command, readinessProbe } = podOf(workload).containers[0];
    const redis = await needProgram(redisServerProgram());
    const port = this.addresses.get(`${name}:6379`)?.split(":")[1] ?? (await freePort());
    this.addresses.set(`${name}:6379`, `127.0.0.1:${port}`);
    const options = {
      cwd: dirname(this.files.write(`${name}/volume`, "")),
      env: { ...redis.env, PATH: `${dirname(redis.path)}:${process.env.PATH}`, ...this.envOf(workload) },
    };
    const start = ([program, ...args]) => {
      const local = args.map((arg) =>
        arg.replace("port 6379", `bind 127.0.0.1\nport ${port}`).replace("-p 6379", `-p ${port}`),
      );
      return new Child(program, local, options);
    };
    const child = start(command);
    this.children.push(child);
    await child.until(async () => (await start(readinessProbe.exec.command).run()).code === 0);
    return child;
  }

  /** Starts one replica of a Deployment, and waits for its own probe. */
  async startReplica(name, given = {}) {
    const workload = this.rendered.get("Deployment", name);
    const { args, readinessProbe } = podOf(workload).containers[0];
    const [port, opsPort] = [await freePort(), await freePort()];
    const env = {
      ...this.envOf(workload),
      HEXAD_HOST: "127.0.0.1",
      HEXAD_HTTP_PORT: String(port),
      HEXAD_OPS_PORT: String(opsPort),
      HEXAD_URL: `http://127.0.0.1:${port}`,
      ...given,
    };
    const child = spawnHexad(args, env);
    this.children.push(child);
    const opsUrl = `http://127.0.0.1:${opsPort}`;
    const probe = () => request(opsUrl, readinessProbe.httpGet.path).catch(() => undefined);
    await child.until(async () => (await probe())?.status === 200, 120_000);
    this.addresses.set(`${name}:8080`, `127.0.0.1:${port}`);
    return { child, env, port, opsUrl };
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.children.map((child) => child.stop("SIGKILL")));
    await this.files[Symbol.asyncDispose]();
  }
}
