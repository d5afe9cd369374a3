import { KvService, Selection } from "@hexad/contracts/hexad/kv/v1/kv_pb";
import { useEffect, useState } from "react";
import { clientOf } from "../../api.ts";
import { queries } from "../../session.ts";

/** However fast keys change, what is shown is read again at most this often. */
const REFRESH_MS = 300;
const RECONNECT_MS = 2000;

export const kvClient = clientOf("kv", KvService);

export interface Scope {
  datacenter: string;
  partition: string;
  namespace: string;
}

/** The name of a query that is about one key, or about all under a prefix. */
export function about(scope: Scope, what: "key" | "folder" | "locks", path: string) {
  return ["kv", scope, what, path] as const;
}

/** Reads again whatever is shown of these keys, or of all. */
export async function refresh(keys?: string[]): Promise<void> {
  const stale = queries.getQueryCache().findAll({
    queryKey: ["kv"],
    predicate: ({ queryKey }) => keys?.some((key) => key.startsWith(String(queryKey[3]))) ?? true,
  });
  const again = () => queries.invalidateQueries({ predicate: (query) => stale.includes(query) });
  // A first read is not started anew, though it may be from before the change.
  if (stale.some(({ state }) => state.data === undefined)) await again();
  await again();
}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Keeps the queries of a scope current, and says whether it can. */
export function useLive({ datacenter, partition, namespace }: Scope): boolean | undefined {
  const [live, setLive] = useState<boolean>();
  useEffect(() => {
    const scope = { datacenter, partition, namespace };
    const leaving = new AbortController();

    /** Only changes are wanted: a watch from the start would send every key. */
    async function follow(signal: AbortSignal) {
      const { index } = await kvClient.read({ scope, selection: Selection.NAMES, limit: 1 }, { signal });
      await refresh();
      setLive(true);
      for await (const part of kvClient.watch({ scope, afterIndex: index }, { signal })) {
        if (part.reset) return;
        await refresh([...part.entries.map(({ key }) => key), ...part.deletedKeys]);
        if (part.index > 0n) await pause(REFRESH_MS);
      }
    }

    async function keepFollowing() {
      while (!leaving.signal.aborted) {
        const attempt = new AbortController();
        await follow(AbortSignal.any([leaving.signal, attempt.signal])).catch(() => {
          if (!leaving.signal.aborted) setLive(false);
        });
        attempt.abort();
        await pause(RECONNECT_MS);
      }
    }

    void keepFollowing();
    return () => leaving.abort();
  }, [datacenter, partition, namespace]);
  return live;
}
