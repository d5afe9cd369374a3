/** "*" matches one segment that is not empty; "**" matches the rest of the path, which may be nothing. */
export type Segment = { literal: string } | "*" | "**";

export interface Variable {
  /** The request field, as in "crate.name". */
  field: string;
  /** The segments it spans, end excluded. The end is Infinity if it holds "**". */
  start: number;
  end: number;
}

export interface Template {
  segments: Segment[];
  variables: Variable[];
  /** What follows the last colon, or "". */
  verb: string;
}

const LITERAL = String.raw`[\w.~$&'()+,;@!-]+`;
const PATTERN = String.raw`(?:\*\*|\*|${LITERAL})`;
const PART = new RegExp(String.raw`/(?:\{(\w+(?:\.\w+)*)(?:=(${PATTERN}(?:/${PATTERN})*))?\}|(${PATTERN}))`, "y");
const VERB = new RegExp(`^(?::(${LITERAL}))?$`);

/** Parses a path template as google/api/http.proto defines it. */
export function parseTemplate(text: string): Template {
  const fail = (problem: string) => new Error(`the path template "${text}" ${problem}`);
  const segments: Segment[] = [];
  const variables: Variable[] = [];
  let position = 0;
  for (;;) {
    PART.lastIndex = position;
    const part = PART.exec(text);
    if (part === null) break;
    position = PART.lastIndex;
    const [, field, variablePattern = "*", plainPattern] = part;
    const start = segments.length;
    segments.push(...(plainPattern ?? variablePattern).split("/").map(toSegment));
    if (field === undefined) continue;
    if (variables.some((variable) => variable.field === field)) throw fail(`binds ${field} twice`);
    variables.push({ field, start, end: segments.at(-1) === "**" ? Infinity : segments.length });
  }
  const ending = VERB.exec(text.slice(position));
  if (ending === null || segments.length === 0) throw fail(`is malformed at character ${position + 1}`);
  if (segments.slice(0, -1).includes("**")) throw fail("has ** before its end");
  return { segments, variables, verb: ending[1] ?? "" };
}

function toSegment(text: string): Segment {
  return text === "*" || text === "**" ? text : { literal: text };
}
