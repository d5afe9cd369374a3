import { join } from "node:path";
import { messageOf } from "@hexad/errors";
import { corpusMissing, corpusUnreadable } from "../errors.ts";
import { sortedTogether } from "../hash-batch.ts";
import type { HashKind } from "../hash-kinds.ts";
import type { Block } from "./block.ts";
import { encodeRange } from "./block-encoder.ts";
import { bannedRole, type Manifest, type PackEntry, type PackRole, packsOf, readManifest } from "./manifest.ts";
import { PackReader } from "./pack-reader.ts";

/** Polled, because file watches do not work across a network volume. */
const POLL_INTERVAL_MS = 250;

interface Served {
  entry: PackEntry;
  /** Absent while the pack cannot be opened. */
  reader?: PackReader;
}

/** The published generation, as a replica serves it. It only reads the directory, and needs no Redis. */
export class Corpus {
  manifest: Manifest | undefined;

  private served = new Map<PackRole, Served>();
  private refreshed = Promise.resolve();
  private poll?: NodeJS.Timeout;
  private closed = false;
  private readonly reported = new Set<string>();

  private constructor(
    private readonly directory: string,
    private readonly onProblem: (message: string) => void,
  ) {}

  /** Throws if the store is from a later release. From then on, problems are reported once each. */
  static async follow(directory: string, onProblem: (message: string) => void): Promise<Corpus> {
    const corpus = new Corpus(directory, onProblem);
    await corpus.load();
    corpus.schedule();
    return corpus;
  }

  /** The block is lent to `use`, whose result must not point into it. */
  read<Result>(kind: HashKind, prefix: number, use: (block: Block, importedAt: number) => Result): Promise<Result> {
    const served = this.served.get(kind.name);
    if (served === undefined) return Promise.reject(corpusMissing(kind));
    const banned = this.served.get(bannedRole(kind));
    const importedAt = Math.max(served.entry.importedAt, banned?.entry.importedAt ?? 0);
    if (banned === undefined || banned.reader?.has(prefix) === false) {
      return this.lend(served, kind, prefix, (block) => use(block, importedAt));
    }
    const reads = [served, banned].map((pack) => this.lend(pack, kind, prefix, (block) => block.hashes(prefix)));
    return Promise.all(reads).then((batches) => use(encodeRange(sortedTogether(kind, batches)).block, importedAt));
  }

  /** Moves to the newest generation. If its manifest cannot be read, the present one stays. */
  refresh(): Promise<void> {
    this.refreshed = this.refreshed.then(() => this.load()).catch((error: unknown) => this.report(messageOf(error)));
    return this.refreshed;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.poll);
    await this.refreshed;
    for (const { reader } of this.served.values()) await reader?.close();
  }

  private lend<Result>(
    { entry, reader }: Served,
    kind: HashKind,
    prefix: number,
    use: (block: Block) => Result,
  ): Promise<Result> {
    if (reader === undefined) return Promise.reject(corpusUnreadable(kind));
    return reader.lend(prefix, use).catch((error: unknown) => {
      this.reportPack(entry, error);
      throw corpusUnreadable(kind);
    });
  }

  private schedule(): void {
    if (this.closed) return;
    this.poll = setTimeout(() => void this.refresh().then(() => this.schedule()), POLL_INTERVAL_MS).unref();
  }

  private async load(): Promise<void> {
    const manifest = await readManifest(this.directory);
    const before = this.served;
    const after = new Map<PackRole, Served>();
    for (const { kind, role, entry } of packsOf(manifest ?? { packs: {} })) {
      const known = before.get(role);
      after.set(role, known?.reader && known.entry.file === entry.file ? known : await this.open(kind, entry));
    }
    this.served = after;
    this.manifest = manifest;
    for (const [role, served] of before) {
      if (after.get(role) !== served) await served.reader?.close();
    }
  }

  private async open(kind: HashKind, entry: PackEntry): Promise<Served> {
    try {
      return { entry, reader: await PackReader.open(join(this.directory, entry.file), kind) };
    } catch (error) {
      this.reportPack(entry, error);
      return { entry };
    }
  }

  private reportPack({ file }: PackEntry, error: unknown): void {
    this.report(`${join(this.directory, file)} cannot be served: ${messageOf(error)}`);
  }

  private report(message: string): void {
    if (!this.reported.has(message)) this.onProblem(message);
    this.reported.add(message);
  }
}
