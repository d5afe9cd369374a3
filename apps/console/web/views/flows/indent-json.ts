/** Lays out valid JSON a value to a line. Parsing it would round large numbers and reorder keys, and so hide changes. */
export function indentJson(json: string): string {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*\]|\{\s*\}|[[\]{},:]|\s+/g, (token) => {
    if (token.startsWith('"')) return token;
    if (token === "[" || token === "{") {
      depth++;
      return token + newLine();
    }
    if (token === "]" || token === "}") {
      depth--;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.replace(/\s/g, "");
  });
}
