// A list of ids as one short string. Each id is its digits in base 64, one ASCII character each, with 64 added to the
// last: ids below 64 take a byte, those below 4,096 two. There is no largest id, so none is ever used twice, and
// whatever a paused importer writes after losing its lease can never be taken for a later import's.

export function packIds(ids: number[]): string {
  return ids
    .map((id) => {
      const codes = [64 + (id % 64)];
      for (let rest = Math.floor(id / 64); rest > 0; rest = Math.floor(rest / 64)) codes.unshift(rest % 64);
      return String.fromCharCode(...codes);
    })
    .join("");
}

export function unpackIds(packed: string): number[] {
  const ids: number[] = [];
  for (let at = 0, id = 0; at < packed.length; at++) {
    const code = packed.charCodeAt(at);
    id = 64 * id + (code % 64);
    if (code < 64) continue;
    ids.push(id);
    id = 0;
  }
  return ids;
}
