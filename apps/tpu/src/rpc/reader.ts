import type { Catalog } from "../catalog/catalog.ts";
import { notFound } from "../errors.ts";
import type { Kind, RecordOf } from "../model.ts";
import { ALL, type Parent, parentName } from "../names.ts";
import { nextPageToken, type PageRequest, windowOf } from "../paging.ts";
import type { Store } from "../store/store.ts";
import { ownName, type TpuCall } from "./access.ts";

export function requireLocation(catalog: Catalog, parent: Parent): void {
  if (parent.location !== ALL && !catalog.locations.has(parent.location)) throw notFound(parentName(parent));
}

/** The gets and lists that every stored resource has. */
export class Reader {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  async get<K extends Kind>(kind: K, name: string, call: TpuCall): Promise<RecordOf<K>> {
    ownName("name", name, kind, call);
    const record = await this.store.get(kind, name);
    if (record === undefined) throw notFound(name);
    return record;
  }

  async list<K extends Kind>(kind: K, parent: Parent, request: PageRequest) {
    const { after, size } = windowOf(request, parent);
    const page = await this.store.list(kind, parent, after, size);
    // What is left in a location that the operator has removed can still be found.
    if (page.items.length === 0 && after === undefined) requireLocation(this.catalog, parent);
    return { items: page.items, nextPageToken: nextPageToken(page) };
  }
}
