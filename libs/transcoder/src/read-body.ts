import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { hasErrorCode } from "@hexad/errors";
import { bodyTooLarge, malformedBody, unsupportedMedia } from "./errors.ts";
import type { Exchange } from "./exchange.ts";

const DECOMPRESSORS = new Map<string, (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ["gzip", promisify(gunzip)],
  ["deflate", promisify(inflate)],
  ["br", promisify(brotliDecompress)],
]);

/** Reads a request's body. The limit holds both as sent and after decompression. */
export async function readBody(exchange: Exchange, maxBytes: number, asSent = false): Promise<Buffer> {
  const encoding = asSent ? "identity" : (exchange.headers["content-encoding"]?.toLowerCase() ?? "identity");
  const decompress = DECOMPRESSORS.get(encoding);
  if (!decompress && encoding !== "identity") throw unsupportedMedia("plain, or compressed with gzip, deflate or br");
  if (Number(exchange.headers["content-length"]) > maxBytes) throw bodyTooLarge(maxBytes);
  const bytes = await exchange.untilAborted(collect(exchange, maxBytes));
  if (!decompress || bytes.length === 0) return bytes;
  try {
    return await decompress(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    throw hasErrorCode(error, "ERR_BUFFER_TOO_LARGE") ? bodyTooLarge(maxBytes) : malformedBody(`it is not ${encoding}`);
  }
}

/** Past the limit it goes on reading and keeps nothing: a client that is still sending would miss the error. */
function collect({ request }: Exchange, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      if (size > maxBytes) return;
      size += chunk.length;
      if (size <= maxBytes) chunks.push(chunk);
      else reject(bodyTooLarge(maxBytes));
    });
    request.on("end", () => {
      // HTTP/2 ends the body of a request that was cancelled too; the abort then reports it.
      if (!("stream" in request && request.aborted)) resolve(Buffer.concat(chunks));
    });
  });
}
