import { hash } from "node:crypto";
import type { Kind, RecordOf, StoredRecord } from "../model.ts";
import { fieldOf, type Write, writesFor } from "./layout.ts";

interface Entry {
  stored: string | null;
  current: StoredRecord | undefined;
}

interface Source {
  read(field: string): Promise<string | null>;
  takeNumber(): Promise<number>;
}

/** One attempt at a change. Records are changed in place; all are written together, if none that was read has changed. */
export class Transaction {
  readonly now = Date.now();
  private readonly loading = new Map<string, Promise<void>>();
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly source: Source) {}

  async get<K extends Kind>(kind: K, name: string): Promise<RecordOf<K> | undefined> {
    const field = fieldOf(kind, name);
    if (!this.entries.has(field)) {
      const load = this.loading.get(field) ?? this.load(field);
      this.loading.set(field, load);
      await load;
    }
    return this.entries.get(field)?.current as RecordOf<K> | undefined;
  }

  /** A record that was not read first must not exist. */
  add(record: StoredRecord): void {
    this.set(record, record);
  }

  remove(record: StoredRecord): void {
    this.set(record, undefined);
  }

  /** A number above all earlier ones, for an id or a ticket. */
  takeNumber(): Promise<number> {
    return this.source.takeNumber();
  }

  reads(): [field: string, digest: string][] {
    return [...this.entries].map(([field, { stored }]) => [field, hash("sha1", stored ?? "")]);
  }

  writes(): Write[] {
    return [...this.entries].flatMap(([field, { stored, current }]) =>
      (current ? JSON.stringify(current) : null) === stored ? [] : writesFor(field, parseRecord(stored), current),
    );
  }

  private async load(field: string): Promise<void> {
    const stored = await this.source.read(field);
    this.entries.set(field, { stored, current: parseRecord(stored) });
  }

  private set({ kind, name }: StoredRecord, current: StoredRecord | undefined): void {
    const field = fieldOf(kind, name);
    this.entries.set(field, { stored: this.entries.get(field)?.stored ?? null, current });
  }
}

export function parseRecord(json: string | null): StoredRecord | undefined {
  return json === null ? undefined : (JSON.parse(json) as StoredRecord);
}
