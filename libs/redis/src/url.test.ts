import { expect, test } from "vitest";
import { parseRedisUrl } from "./url.ts";

test.each([
  ["redis://cache", { form: "single", nodes: [{ host: "cache", port: 6379 }], db: 0, tls: undefined }],
  [
    "redis://:p%2Fa:s@s@[::1]:7000/3/",
    { nodes: [{ host: "::1", port: 7000 }], username: undefined, password: "p/a:s@s", db: 3 },
  ],
  ["rediss://kv:pw@cache?ca=/tls/ca.pem", { username: "kv", password: "pw", tls: { ca: "/tls/ca.pem" } }],
  ["rediss+cluster://a,b:7001", { form: "cluster", nodes: [{ port: 6379 }, { port: 7001 }], tls: {} }],
  [
    "redis+sentinel://a,b:5000/main/2?sentinelUsername=u&sentinelPassword=a+b==",
    { nodes: [{ port: 26_379 }, { port: 5000 }], db: 2, sentinel: { name: "main", username: "u", password: "a+b==" } },
  ],
])("%s", (url, address) => {
  expect(parseRedisUrl(url)).toMatchObject(address);
});

test.each([
  ["http://:secret@a", "must be a URL"],
  ["redis://:secret@a,b", "several hosts"],
  ["redis://:secret@a:70000", "bad host or port"],
  ["redis://:secret/x@a", "write / ? # and %"],
  ["redis://:secret%@a", "bad escape"],
  ["redis://:secret@a/zero", "database's number"],
  ["redis+sentinel://:secret@a", "primary's name"],
  ["redis+cluster://:secret@a/1", "only database 0"],
  ["redis://a?ca=secret", "it takes none"],
  ["rediss://a?cert=secret", "both cert and key"],
])("%s is refused, and not repeated", (url, problem) => {
  expect(() => parseRedisUrl(url)).toThrow(problem);
  expect(() => parseRedisUrl(url)).not.toThrow("secret");
});
