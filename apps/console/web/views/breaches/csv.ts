/** With a byte-order mark, by which spreadsheets know UTF-8. */
export function csvOf(rows: string[][]): string {
  return `\uFEFF${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

/** A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first. */
function cell(text: string): string {
  const inert = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}
