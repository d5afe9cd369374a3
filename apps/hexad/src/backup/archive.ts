// A backup file is MAGIC, and then frames: a kind (1 byte), a length (4 bytes) and so many bytes.
//
//   H  first: the Header, as JSON
//   S  the name of the service whose keys follow
//   K  when the key expires (8 bytes; 0 for never), the length of its name (4 bytes), the name, and DUMP's bytes
//   E  last: the SHA-256 of all that is before this frame
import { createHash } from "node:crypto";
import type { StoredKey } from "@hexad/cli";
import { z } from "zod";

const FORMAT = 1;
const MAGIC = Buffer.from("hexad backup\n");
const AGE_MAGIC = Buffer.from("age-encryption.org").subarray(0, MAGIC.length);
const FRAME_HEAD_BYTES = 5;
const KEY_HEAD_BYTES = 12;

const headerShape = z.object({ format: z.number(), createdAt: z.string(), services: z.array(z.string()) });

export type Header = z.infer<typeof headerShape>;

/** Makes the bytes of a backup. Each piece must be written, in the order in which it was made. */
export class ArchiveEncoder {
  private readonly digest = createHash("sha256");

  start(services: string[]): Buffer {
    const header: Header = { format: FORMAT, createdAt: new Date().toISOString(), services };
    return this.piece([MAGIC, ...frame("H", Buffer.from(JSON.stringify(header)))]);
  }

  service(name: string): Buffer {
    return this.piece(frame("S", Buffer.from(name)));
  }

  keys(keys: StoredKey[]): Buffer {
    return this.piece(
      keys.flatMap(({ name, expiresAt, dump }) => {
        const head = Buffer.alloc(KEY_HEAD_BYTES);
        head.writeUInt32BE(Buffer.byteLength(name), head.writeDoubleBE(expiresAt));
        return frame("K", head, Buffer.from(name), dump);
      }),
    );
  }

  end(): Buffer {
    return Buffer.concat(frame("E", this.digest.digest()));
  }

  private piece(parts: Buffer[]): Buffer {
    const bytes = Buffer.concat(parts);
    this.digest.update(bytes);
    return bytes;
  }
}

function frame(kind: string, ...parts: Buffer[]): Buffer[] {
  const head = Buffer.alloc(FRAME_HEAD_BYTES, kind);
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  head.writeUInt32BE(length, 1);
  return [head, ...parts];
}

export type Entry = { header: Header } | { service: string; key: StoredKey };

/** Damage may show only at the end, so nothing that it yields can be trusted before it has finished. */
export async function* readArchive(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Entry> {
  const chunks = bytes[Symbol.asyncIterator]();
  let buffered: Buffer = Buffer.alloc(0);

  /** Fewer bytes come only at the end. */
  async function takeUpTo(length: number): Promise<Buffer> {
    const parts: Uint8Array[] = [buffered];
    for (let size = buffered.length; size < length;) {
      const next = await chunks.next();
      if (next.done) break;
      size += next.value.length;
      parts.push(next.value);
    }
    if (parts.length > 1) buffered = Buffer.concat(parts);
    const taken = buffered.subarray(0, length);
    buffered = buffered.subarray(length);
    return taken;
  }

  try {
    yield* readFrames(takeUpTo);
  } finally {
    await chunks.return?.();
  }
}

async function* readFrames(takeUpTo: (length: number) => Promise<Buffer>): AsyncGenerator<Entry> {
  async function take(length: number): Promise<Buffer> {
    const taken = await takeUpTo(length);
    if (taken.length < length) throw damaged();
    return taken;
  }

  const start = await takeUpTo(MAGIC.length);
  if (start.equals(AGE_MAGIC)) throw new Error("the backup is encrypted; name the file of its key with --identity");
  if (!start.equals(MAGIC))
    throw new Error("the file is not a Hexad backup; if it was compressed or encrypted, undo that first");
  const digest = createHash("sha256").update(MAGIC);
  let service: string | undefined;
  for (;;) {
    const head = await take(FRAME_HEAD_BYTES);
    const [kind, body] = [head.toString("latin1", 0, 1), await take(head.readUInt32BE(1))];
    if (kind === "E") {
      if (!digest.digest().equals(body) || (await takeUpTo(1)).length > 0) throw damaged();
      return;
    }
    digest.update(head).update(body);
    if (kind === "H") yield { header: parseHeader(body) };
    else if (kind === "S") service = body.toString();
    else if (kind === "K" && service !== undefined && body.length > KEY_HEAD_BYTES)
      yield { service, key: parseKey(body) };
    else throw damaged();
  }
}

function parseHeader(body: Buffer): Header {
  const format = Number(/^\{"format":(\d+),/.exec(body.toString())?.[1]);
  if (format > FORMAT)
    throw new Error(`the backup has format ${format}, from a later release of Hexad; upgrade this one`);
  try {
    return headerShape.parse(JSON.parse(body.toString()));
  } catch {
    throw damaged();
  }
}

function parseKey(body: Buffer): StoredKey {
  const nameEnd = KEY_HEAD_BYTES + body.readUInt32BE(8);
  return {
    expiresAt: body.readDoubleBE(),
    name: body.toString("utf8", KEY_HEAD_BYTES, nameEnd),
    dump: body.subarray(nameEnd),
  };
}

export function damaged(): Error {
  return new Error("the backup is cut off or damaged; copy it again, or use another");
}
