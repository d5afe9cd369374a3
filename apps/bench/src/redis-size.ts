import { withConnection } from "@hexad/redis";
import { eventually } from "@hexad/testing";

async function infoOf(url: string, section: string): Promise<(field: string) => number> {
  const info = await withConnection(url, (client) => client.info(section));
  return (field) => Number(new RegExp(`^${field}:(\\d+)`, "m").exec(info)?.[1]);
}

/** All that Redis has allocated, less its buffer for the append-only file, which holds writes and not data. */
export async function usedMemory(url: string): Promise<number> {
  const field = await infoOf(url, "memory");
  return field("used_memory") - field("mem_aof_buffer");
}

/** A bulk load makes Redis rewrite its log in the background, on a core that a measurement needs. */
export async function untilRewritten(url: string): Promise<void> {
  await eventually(async () => {
    const field = await infoOf(url, "persistence");
    return field("aof_rewrite_in_progress") + field("aof_rewrite_scheduled") === 0;
  }, 120_000);
}

/** The size of the append-only file when it has just been rewritten. */
export async function usedDisk(url: string): Promise<number> {
  await untilRewritten(url);
  await withConnection(url, (client) => client.bgrewriteaof());
  await untilRewritten(url);
  return (await infoOf(url, "persistence"))("aof_current_size");
}
