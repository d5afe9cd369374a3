import { benchFailovers } from "./failover.ts";
import { benchOverload } from "./overload.ts";
import type { Figure } from "./report.ts";

export async function benchResilience(): Promise<Figure[]> {
  return [...(await benchFailovers()), ...(await benchOverload())];
}
