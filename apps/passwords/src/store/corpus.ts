import { join } from "node:path";
import { messageOf } from "@hexad/errors";
import { corpusMissing, corpusUnreadable } from "../errors.ts";
import { HASH_KINDS, type HashKind } from "../hash-kinds.ts";
import type { Block } from "./block.ts";
import { type Manifest, type PackEntry, readManifest } from "./manifest.ts";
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

  private served = new Map<HashKind, Served>();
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

  async read(kind: HashKind, prefix: number): Promise<{ block: Block; importedAt: number }> {
    const served = this.served.get(kind);
    if (served === undefined) throw corpusMissing(kind);
    if (served.reader === undefined) throw corpusUnreadable(kind);
    try {
      return { block: await served.reader.read(prefix), importedAt: served.entry.importedAt };
    } catch (error) {
      this.reportPack(served.entry, error);
      throw corpusUnreadable(kind);
    }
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

  private schedule(): void {
    if (this.closed) return;
    this.poll = setTimeout(() => void this.refresh().then(() => this.schedule()), POLL_INTERVAL_MS).unref();
  }

  private async load(): Promise<void> {
    const manifest = await readManifest(this.directory);
    const before = this.served;
    const after = new Map<HashKind, Served>();
    for (const kind of HASH_KINDS) {
      const entry = manifest?.packs[kind.name];
      const known = before.get(kind);
      if (entry)
        after.set(kind, known?.reader && known.entry.file === entry.file ? known : await this.open(kind, entry));
    }
    this.served = after;
    this.manifest = manifest;
    for (const [kind, served] of before) {
      if (after.get(kind) !== served) await served.reader?.close();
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
