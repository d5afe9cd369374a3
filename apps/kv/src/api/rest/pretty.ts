import type { RestReply } from "@hexad/transcoder";

/** A string, skipped whole; an empty list or object; or punctuation. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\[\]|\{\}|[[\]{},:]/g;

/** Indents JSON as text. Parsing it would round the flags. */
export function pretty(reply: RestReply): RestReply {
  if (!reply.headers["content-type"]?.startsWith("application/json")) return reply;
  const { body = "", pieces } = reply;
  if (pieces) return { ...reply, pieces: indent(pieces) };
  return { ...reply, body: [...indent([body].flat())].join("") };
}

function* indent(pieces: Iterable<string | Uint8Array>): Iterable<string> {
  let depth = 0;
  const newLine = (change: number) => `\n${"    ".repeat((depth += change))}`;
  for (const piece of pieces) {
    yield Buffer.from(piece)
      .toString()
      .replace(TOKEN, (token) => {
        if (token === "[" || token === "{") return token + newLine(1);
        if (token === "]" || token === "}") return newLine(-1) + token;
        if (token === ",") return token + newLine(0);
        return token === ":" ? ": " : token;
      });
  }
  yield "\n";
}
