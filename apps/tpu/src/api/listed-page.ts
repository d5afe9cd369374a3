import type { Message } from "@bufbuild/protobuf";

/** The records that a response lists. While they are the same array, and as many follow, so is the response. */
const sources = new WeakMap<object, object>();
const bodies = new WeakMap<object, Map<string, Buffer>>();

/** A list response whose messages are made only if they are read, which a page that was rendered before never needs. */
export function listedPage<Item, Field extends string, Listed>(
  $typeName: string,
  field: Field,
  { items, nextPageToken }: { items: Item[]; nextPageToken: string },
  toMessage: (item: Item) => Listed,
): Record<Field, Listed[]> {
  let messages: Listed[] | undefined;
  const page = { $typeName, nextPageToken, unreachable: [] };
  Object.defineProperty(page, field, { enumerable: true, get: () => (messages ??= items.map(toMessage)) });
  sources.set(page, items);
  return page as unknown as Record<Field, Listed[]>;
}

/** Renders a listed page once for each `style`. Undefined for any other message. */
export function pageBody(output: Message, style: string, render: () => string): Buffer | undefined {
  const items = sources.get(output);
  if (items === undefined) return undefined;
  const id = `${output.$typeName} ${style} ${(output as Message & { nextPageToken: string }).nextPageToken}`;
  const known = bodies.get(items) ?? new Map<string, Buffer>();
  const body = known.get(id) ?? Buffer.from(render());
  bodies.set(items, known.set(id, body));
  return body;
}
