import { type Rule, transform } from "lightningcss";

/** The rules of a stylesheet. As in a browser, what cannot be read is left out. */
export function parseCss(text: string): Rule[] {
  let rules: Rule[] = [];
  try {
    transform({
      filename: "style.css",
      code: Buffer.from(text),
      errorRecovery: true,
      visitor: { StyleSheet: (sheet) => void (rules = sheet.rules) },
    });
  } catch {
    // Printing the sheet again can fail, after the visitor has had it.
  }
  return rules;
}
