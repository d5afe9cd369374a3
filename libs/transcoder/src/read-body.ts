import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { hasErrorCode } from "@hexad/errors";
import { bodyTooLarge, malformedBody, unsupportedMedia } from "./errors.ts";
import type { RestExchange } from "./exchange.ts";

const DECOMPRESSORS = new Map<string, (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ["gzip", promisify(gunzip)],
  ["deflate", promisify(inflate)],
  ["br", promisify(brotliDecompress)],
]);

/** Reads a request's body. The limit holds both as sent and after decompression. */
export async function readBody(exchange: RestExchange, maxBytes: number, asSent = false): Promise<Buffer> {
  const encoding = asSent ? "identity" : (exchange.headers["content-encoding"]?.toLowerCase() ?? "identity");
  const decompress = DECOMPRESSORS.get(encoding);
  if (!decompress && encoding !== "identity") throw unsupportedMedia("plain, or compressed with gzip, deflate or br");
  if (Number(exchange.headers["content-length"]) > maxBytes) throw bodyTooLarge(maxBytes);
  const bytes = await exchange.collect(maxBytes);
  if (bytes === undefined) throw bodyTooLarge(maxBytes);
  if (!decompress || bytes.length === 0) return bytes;
  try {
    return await decompress(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    throw hasErrorCode(error, "ERR_BUFFER_TOO_LARGE") ? bodyTooLarge(maxBytes) : malformedBody(`it is not ${encoding}`);
  }
}
