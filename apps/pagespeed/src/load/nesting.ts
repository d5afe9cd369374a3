/** Comments, strings and brackets. A regex literal may be misread, which the limit for scripts leaves room for. */
const TOKENS = /\/\*[^]*?(?:\*\/|$)|"[^"\n]*"|'[^'\n]*'|[()[\]{}]/g;

const MAX_DEPTH = { css: 200, js: 20_000 };

/** The parsers recurse, and a file of nothing but brackets would overflow their native stacks. */
export function nestsTooDeeply(code: string, language: "css" | "js"): boolean {
  let depth = 0;
  for (const [token] of code.length > MAX_DEPTH[language] ? code.matchAll(TOKENS) : []) {
    if (token.length === 1) depth = "([{".includes(token) ? depth + 1 : Math.max(0, depth - 1);
    if (depth > MAX_DEPTH[language]) return true;
  }
  return false;
}
