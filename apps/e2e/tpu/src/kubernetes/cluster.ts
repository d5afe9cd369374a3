import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort, provideProgram } from "@hexad/programs";
import { Child, needProgram, request, TempDir } from "@hexad/testing";

const etcdProgram = () =>
  provideProgram({
    names: ["etcd"],
    version: { args: ["--version"], accept: /etcd Version: 3\./ },
    conda: "etcd=3.4",
    advice: "Install etcd, or micromamba to fetch it.",
  });

export const apiServerProgram = () =>
  provideProgram({
    names: ["kube-apiserver"],
    version: { args: ["--version"], accept: /Kubernetes v1\.3[4-9]/ },
    conda: "kubernetes-server=1.34",
    advice: "Install Kubernetes' server programs, or micromamba to fetch them.",
  });

const FOR_STAND_INS = {
  "advertise-address": "127.0.0.1",
  "endpoint-reconciler-type": "none",
  // Otherwise `exec` reaches the kubelet as SPDY, which the stand-in does not speak.
  "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
  "kubelet-preferred-address-types": "InternalIP",
  "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
};

/** A real API server, etcd and scheduler on loopback. It has no kubelet, and only the controllers that a test names. */
export class LocalKubernetes {
  files = new TempDir();
  children = [];
  token = randomUUID();
  url;
  ca;
  /** The administrator's. */
  kubeconfig;

  /** `advertised` is the address at which a real kubelet and its pods find the API server. */
  static async start(controllers = [], { advertised } = {}) {
    const [etcd, apiServer] = await Promise.all([etcdProgram(), apiServerProgram()].map(needProgram));
    const cluster = new LocalKubernetes();
    try {
      await cluster.run(etcd.path, apiServer.path, controllers, advertised);
      return cluster;
    } catch (error) {
      await cluster[Symbol.asyncDispose]();
      throw error;
    }
  }

  async run(etcd, apiServer, controllers, advertised) {
    const { files } = this;
    const [clientUrl, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    this.spawn(etcd, {
      "data-dir": files.join("etcd"),
      "listen-client-urls": clientUrl,
      "advertise-client-urls": clientUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
    });

    const port = await freePort();
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const signingKey = files.write("accounts.key", privateKey.export({ type: "pkcs1", format: "pem" }));
    const server = this.spawn(apiServer, {
      "etcd-servers": clientUrl,
      "bind-address": "127.0.0.1",
      "secure-port": port,
      "cert-dir": files.path,
      // With the cache, this etcd fails watches that give no resourceVersion.
      "watch-cache": false,
      "token-auth-file": files.write("tokens.csv", `${this.token},admin,admin,system:masters\n`),
      "authorization-mode": "RBAC",
      "service-account-issuer": "https://localhost",
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      "service-cluster-ip-range": "10.96.0.0/24",
      ...(advertised
        ? { "advertise-address": advertised, "kubelet-preferred-address-types": "Hostname" }
        : FOR_STAND_INS),
    });
    this.url = `https://127.0.0.1:${port}`;
    await server.until(async () => {
      this.ca = existsSync(this.certFile) ? readFileSync(this.certFile, "utf8") : undefined;
      return (await this.ask("GET", "/readyz").catch(() => undefined))?.status === 200;
    }, 120_000);

    this.kubeconfig = this.kubeconfigFor(this.token);
    const flags = { kubeconfig: this.kubeconfig, "leader-elect": false, "secure-port": 0 };
    this.spawn(join(dirname(apiServer), "kube-scheduler"), flags);
    if (controllers.length > 0)
      this.spawn(join(dirname(apiServer), "kube-controller-manager"), {
        ...flags,
        controllers,
        "root-ca-file": this.certFile,
        "node-monitor-grace-period": "10m",
      });
  }

  get certFile() {
    return this.files.join("apiserver.crt");
  }

  kubeconfigFor(token) {
    const config = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "local", cluster: { server: this.url, "certificate-authority": this.certFile } }],
      users: [{ name: "user", user: { token } }],
      contexts: [{ name: "local", context: { cluster: "local", user: "user" } }],
      "current-context": "local",
    };
    return this.files.write(`kubeconfig-${randomUUID()}`, JSON.stringify(config));
  }

  ask(method, path, body?, token = this.token) {
    const text = body && JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      "content-length": Buffer.byteLength(text ?? ""),
    };
    return request(this.url, path, { method, headers, body: text, ca: this.ca });
  }

  /** A request that must succeed. */
  async call(method, path, body?) {
    const answer = await this.ask(method, path, body);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.text}`);
    return answer.json();
  }

  spawn(program, flags) {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = new Child(program, args);
    this.children.push(child);
    return child;
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.children.map((child) => child.stop("SIGKILL")));
    await this.files[Symbol.asyncDispose]();
  }
}
