import { readFileSync } from "node:fs";
import { freePort, provideProgram } from "@hexad/programs";
import { type Certificate, Child, NGINX, repositoryRoot, request, type TempDir } from "@hexad/testing";
import { step } from "./report.ts";

export interface Peer extends AsyncDisposable {
  name: string;
  url: string;
}

async function whenAnswering(name: string, child: Child, port: number): Promise<Peer> {
  const url = `http://127.0.0.1:${port}`;
  await child.until(() => request(url, "/").catch(() => undefined));
  return { name, url, [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}

/** One nginx process that serves the files under www/, and compresses them for clients that ask. */
export async function startNginx(files: TempDir): Promise<Peer> {
  const nginx = await provideProgram(NGINX, step);
  const port = await freePort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${files.join(kind)};`,
  );
  const config = `daemon off; master_process off; pid nginx.pid; events {}
    http {
      ${temporary.join(" ")}
      access_log off; sendfile on; keepalive_requests 100000000; default_type text/plain;
      gzip on; gzip_types text/plain;
      server { listen 127.0.0.1:${port}; root ${files.join("www")}; }
    }`;
  const args = ["-p", files.path, "-e", "stderr", "-c", files.write("nginx.conf", config)];
  return whenAnswering("nginx", new Child(nginx.path, args, { env: nginx.env }), port);
}

/** The least that Node can do: the same JSON for every request. */
export async function startBareNode(json: string, tls?: Certificate): Promise<Peer> {
  const port = await freePort();
  const identity = tls ? { cert: readFileSync(tls.cert, "utf8"), key: readFileSync(tls.key, "utf8") } : {};
  const scheme = tls ? "https" : "http";
  const source = `require("node:${scheme}").createServer(${JSON.stringify(identity)}, (_, response) => {
    response.writeHead(200, { "content-type": "application/json", "content-length": ${Buffer.byteLength(json)} }).end(${JSON.stringify(json)});
  }).listen(${port}, "127.0.0.1", () => console.log("ready"))`;
  return whenReady(`bare node:${scheme}`, source, `${scheme}://127.0.0.1:${port}`);
}

/** grpc-js with tpu's contract, which decodes each call of GetAcceleratorType and encodes the same answer. */
export async function startBareGrpc(answer: object): Promise<Peer> {
  const address = `127.0.0.1:${await freePort()}`;
  const source = `const grpc = require("@grpc/grpc-js");
    const contract = require("@grpc/proto-loader").loadSync("google/cloud/tpu/v2/tpu.proto", { includeDirs: ["dist/proto"] });
    const answer = ${JSON.stringify(answer)};
    const server = new grpc.Server();
    server.addService(contract["google.cloud.tpu.v2.Tpu"], { GetAcceleratorType: (_, reply) => reply(null, answer) });
    server.bindAsync("${address}", grpc.ServerCredentials.createInsecure(), () => console.log("ready"));`;
  return whenReady("bare grpc-js", source, `http://${address}`);
}

async function whenReady(name: string, source: string, url: string): Promise<Peer> {
  const child = new Child(process.execPath, ["-e", source], { cwd: repositoryRoot });
  await child.until(() => child.stdout.includes("ready"));
  return { name, url, [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}
