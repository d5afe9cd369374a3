import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { messageOf } from "@hexad/errors";

const FRESH_MS = 1000;

/** Says what became of a secret's file after start-up. No message holds a secret. */
export const secretFileEvents = new EventEmitter<{
  changed: [message: string];
  problem: [message: string];
}>().setMaxListeners(0);

/** The text of the file that the variable `name` names. */
export function readSecretFile(name: string, path: string): string {
  let text: string;
  try {
    text = readFileSync(path, "utf8").trim();
  } catch (error) {
    throw new Error(`${name} cannot be read: ${messageOf(error)}`, { cause: error });
  }
  if (text === "") throw new Error(`${name} names an empty file`);
  return text;
}

/**
 * Returns what gives a file's latest good value. It reads the file again when it is asked, since Kubernetes swaps
 * mounted secrets in a way that file watches miss.
 */
export function followSecretFile<Value>(name: string, path: string, parse: (text: string) => Value): () => Value {
  let text = readSecretFile(name, path);
  let value = parse(text);
  let readAt = performance.now();
  let complaint: string | undefined;
  return () => {
    if (performance.now() - readAt < FRESH_MS) return value;
    readAt = performance.now();
    try {
      const latest = readSecretFile(name, path);
      if (latest !== text) {
        [value, text] = [parse(latest), latest];
        secretFileEvents.emit("changed", `${name} has changed, and its new value is in use`);
      }
      complaint = undefined;
    } catch (error) {
      if (complaint !== messageOf(error))
        secretFileEvents.emit("problem", `${(complaint = messageOf(error))}; the last good value stays in use`);
    }
    return value;
  };
}

/** Returns what derives something from a secret, and derives it again only when the secret has changed. */
export function derivedFrom<Secret, Derived>(secret: () => Secret, derive: (secret: Secret) => Derived): () => Derived {
  let known = secret();
  let derived = derive(known);
  return () => {
    const latest = secret();
    if (latest !== known) derived = derive((known = latest));
    return derived;
  };
}
