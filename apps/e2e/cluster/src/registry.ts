import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { CACHE } from "./paths.ts";

export const VERSION = "0.2.0";

/** The folder of the image that a name and a tag mean. Whatever is not Hexad's is the stand-in. */
function folderOf(name, tag) {
  // The last release is built without Chromium, which its part of the tests does not use.
  const ending = tag.startsWith(VERSION) ? tag.slice(VERSION.length) : `-${tag.replace("-chromium", "")}`;
  return join(CACHE, "images", name.startsWith("hexad") ? name + ending : "stand-ins");
}

/** Serves the built images on loopback, as far as pulling them needs. */
export async function startRegistry() {
  const filesByDigest = new Map();

  function fileOf(name, reference) {
    if (reference.startsWith("sha256:")) return filesByDigest.get(reference);
    const folder = folderOf(name, reference);
    const manifest = join(folder, "manifest.json");
    if (!existsSync(manifest)) return undefined;
    const { config, layers } = JSON.parse(readFileSync(manifest, "utf8"));
    for (const { digest } of [config, ...layers]) filesByDigest.set(digest, join(folder, digest.slice(7)));
    filesByDigest.set(digestOf(manifest), manifest);
    return manifest;
  }

  const server = createServer((request, response) => {
    const [, name, kind, reference] = /([^/]+)\/(manifests|blobs)\/([^/?]+)/.exec(request.url) ?? [];
    const file = name && fileOf(name, reference);
    if (!file) return response.writeHead(name ? 404 : 200).end();
    response.setHeader("content-length", statSync(file).size);
    if (kind === "manifests") {
      response.setHeader("content-type", "application/vnd.oci.image.manifest.v1+json");
      response.setHeader("docker-content-digest", digestOf(file));
    }
    return request.method === "HEAD" ? response.end() : createReadStream(file).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

function digestOf(file) {
  return `sha256:${createHash("sha256").update(readFileSync(file)).digest("hex")}`;
}
