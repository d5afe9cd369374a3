import { hash } from "node:crypto";
import prelude from "./prelude.lua";

/** A Lua script. `Reply` is its author's word on what it returns. */
export interface Script<Reply> {
  readonly source: string;
  readonly sha: string;
  readonly reply?: Reply;
}

/** Joins Lua sources, shared helpers first. A script must get all its keys in KEYS, and all from one hash slot. */
export function defineScript<Reply>(...sources: string[]): Script<Reply> {
  const source = [prelude, ...sources].join("\n");
  return { source, sha: hash("sha1", source) };
}
