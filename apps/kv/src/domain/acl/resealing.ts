import type { AclEdit, AclRecords, AclStore } from "../acl-store.ts";
import type { Sealer } from "./sealer.ts";

const RECORDS_AT_ONCE = 100;

/** Moves secrets from older keys to the first, so that the older ones can be dropped. */
export async function resealSecrets(store: AclStore, sealer: Sealer): Promise<void> {
  if (!sealer.isRotating) return;
  for (const kind of ["tokens", "authMethods"] as const) {
    const idOf = (record: AclRecords[typeof kind]) => ("accessorId" in record ? record.accessorId : record.id);
    const old = (await store.all(kind)).filter((record) => sealer.reseal(record.sealedSecret, idOf(record)));
    while (old.length > 0) {
      const ids = old.splice(0, RECORDS_AT_ONCE).map(idOf);
      await store.change(async () => {
        const latest = await Promise.all(ids.map((id) => store.get(kind, id)));
        const edits = latest.flatMap((record) => {
          const sealedSecret = record && sealer.reseal(record.sealedSecret, idOf(record));
          return sealedSecret ? [["put", kind, { ...record, sealedSecret }] as AclEdit] : [];
        });
        return { edits, result: undefined };
      });
    }
  }
}
