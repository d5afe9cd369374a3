import { needsDecoding, unescape, unescapeKeepingSlashes } from "./escapes.ts";
import type { Segment, Template } from "./template.ts";

export interface RoutingRules {
  /** Literal segments and verbs match in any case. */
  ignoreCase?: boolean;
  /** One slash at the end is dropped. Otherwise it is an empty segment, which only "**" matches. */
  ignoreTrailingSlash?: boolean;
  /** %2F is decoded in variables of several segments too. */
  decodeSlashes?: boolean;
}

/** Either a route with the value of each of its variables, or the methods that the path does have. */
export type Match<T> = { route: T; values: string[] } | { route?: undefined; allowed: string[] };

interface Entry<T> {
  route: T;
  template: Template;
}

/** One request on its way down the tree. */
interface Search {
  method: string;
  verb: string;
  length: number;
  segment(index: number): string;
  /** The methods of the routes that it has met and could not take. */
  allowed: string[];
}

class Node<T> {
  readonly literals = new Map<string, Node<T>>();
  readonly wildcards: Partial<Record<"*" | "**", Node<T>>> = {};
  /** By verb, then by HTTP method. */
  readonly entries = new Map<string, Map<string, Entry<T>>>();
}

/** Matches raw paths. A literal beats "*", which beats "**"; a branch that leads nowhere gives way to the next. */
export class Router<T> {
  private readonly root = new Node<T>();
  private readonly verbs = new Set<string>();

  constructor(private readonly rules: RoutingRules = {}) {}

  /** Returns the route that already has this place, if there is one. The method "*" stands for any. */
  add(method: string, template: Template, route: T): T | undefined {
    const { entries } = template.segments.reduce((node, segment) => this.child(node, segment), this.root);
    const verb = this.fold(template.verb);
    if (verb !== "") this.verbs.add(verb);
    const byMethod = entries.get(verb) ?? new Map<string, Entry<T>>();
    entries.set(verb, byMethod);
    if (byMethod.has(method)) return byMethod.get(method)?.route;
    byMethod.set(method, { route, template });
    return undefined;
  }

  match(method: string, rawPath: string): Match<T> {
    const trimmed = this.rules.ignoreTrailingSlash && rawPath.endsWith("/");
    const path = rawPath.slice(1, trimmed ? -1 : undefined);
    // A colon is data unless a route has both this path and this verb.
    const colon = path.includes(":") ? path.lastIndexOf(":") : -1;
    const verb = colon < 0 ? "" : this.fold(path.slice(colon + 1));
    if (verb !== "" && this.verbs.has(verb)) {
      const match = this.matchVerb(method, path.slice(0, colon), verb);
      if (!("allowed" in match) || match.allowed.length > 0) return match;
    }
    return this.matchVerb(method, path, "");
  }

  private matchVerb(method: string, path: string, verb: string): Match<T> {
    const starts = segmentStarts(path);
    const rawOf = (start: number, end: number) => path.slice(starts[start], (starts[end] ?? path.length + 1) - 1);
    const decoded = needsDecoding(path) ? starts.map((_, i) => unescape(rawOf(i, i + 1), "path")) : undefined;
    const search: Search = {
      method,
      verb,
      allowed: [],
      length: starts.length,
      segment: (i: number) => decoded?.[i] ?? rawOf(i, i + 1),
    };

    const entry = this.descend(this.root, 0, search);
    if (entry === undefined) {
      const { allowed } = search;
      return { allowed: [...new Set(allowed.includes("GET") ? [...allowed, "HEAD"] : allowed)].sort() };
    }
    const values = entry.template.variables.map(({ start, end }) => {
      if (start >= starts.length) return "";
      if (decoded === undefined) return rawOf(start, end);
      return end - start === 1 || this.rules.decodeSlashes
        ? decoded.slice(start, end).join("/")
        : unescapeKeepingSlashes(rawOf(start, end));
    });
    return { route: entry.route, values };
  }

  private descend(node: Node<T> | undefined, depth: number, search: Search): Entry<T> | undefined {
    if (node === undefined) return undefined;
    if (depth === search.length) return arrive(node, search) ?? arrive(node.wildcards["**"], search);
    const segment = search.segment(depth);
    return (
      (node.literals.size > 0 ? this.descend(node.literals.get(this.fold(segment)), depth + 1, search) : undefined) ??
      (segment === "" ? undefined : this.descend(node.wildcards["*"], depth + 1, search)) ??
      arrive(node.wildcards["**"], search)
    );
  }

  private child(node: Node<T>, segment: Segment): Node<T> {
    if (typeof segment === "string") return (node.wildcards[segment] ??= new Node());
    const literal = this.fold(segment.literal);
    const child = node.literals.get(literal) ?? new Node();
    node.literals.set(literal, child);
    return child;
  }

  private fold(text: string): string {
    return this.rules.ignoreCase ? text.toLowerCase() : text;
  }
}

function arrive<T>(node: Node<T> | undefined, { method, verb, allowed }: Search): Entry<T> | undefined {
  const byMethod = node?.entries.get(verb);
  if (byMethod === undefined) return undefined;
  const entry = byMethod.get(method) ?? (method === "HEAD" ? byMethod.get("GET") : undefined) ?? byMethod.get("*");
  if (entry === undefined) allowed.push(...byMethod.keys());
  return entry;
}

/** Cheaper than splitting, as most segments are only compared and most variables are one slice. */
function segmentStarts(path: string): number[] {
  const starts = [0];
  for (let slash = path.indexOf("/"); slash >= 0; slash = path.indexOf("/", slash + 1)) starts.push(slash + 1);
  return starts;
}
