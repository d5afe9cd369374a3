import type { LargeListing } from "../../domain/keys/large-listing.ts";
import { entryJson } from "./entry-json.ts";
import { packedJson } from "./packed-json.ts";

/** The JSON of a large listing, which must not be empty. A part is rendered only once the client has taken the last. */
export function* listPieces(listing: LargeListing): Iterable<string | Buffer> {
  let opening = "[";
  for (const list of partsAsJson(listing)) {
    if (list.length === "[]".length) {
      // Other requests are served between pieces, so even a part with nothing to show is one.
      yield "";
      continue;
    }
    list.write(opening);
    opening = ",";
    yield list.subarray(0, -1);
  }
  yield "]";
}

/** Each part as a JSON list of its own. */
function* partsAsJson(listing: LargeListing): Iterable<Buffer> {
  const { view } = listing;
  const { packedParts } = listing.rows;
  if (!view.range.withValues) {
    for (const names of listing.namesInParts()) yield Buffer.from(JSON.stringify(names));
  } else if (listing.isWhole && packedParts) {
    for (const { packed, length } of packedParts) yield packedJson(packed, length, view.range.scope);
  } else {
    for (const entries of listing.entriesInParts()) yield Buffer.from(`[${entries.map(entryJson).join()}]`);
  }
}
