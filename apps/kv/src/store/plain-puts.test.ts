import { connectTestRedis } from "@hexad/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_SCOPE } from "../scope.ts";
import { AclChanged, EntryWriter } from "./entry-writer.ts";
import { aclKey, datacenterKey, memberOf } from "./layout.ts";
import { SessionStore } from "./session-store.ts";

const TEAM = { partition: "default", namespace: "team" };
const SESSION = { ...DEFAULT_SCOPE, id: "holder", lifeMs: 0, delayMs: 0 };
const confirm = () => undefined;

const member = fc.constantFrom(
  ...["a", "1 2 3 é", "%d"].map((key) => memberOf(DEFAULT_SCOPE, key)),
  memberOf(TEAM, "a"),
  memberOf({ partition: "default", namespace: "nowhere" }, "a"),
);
const value = fc.constantFrom("", "x", "y", "\n\0 1 \xff").map((text) => Buffer.from(text, "latin1"));
const put = fc.record({ verb: fc.constant("set"), member, value, flags: fc.constantFrom(0n, 2n ** 64n - 1n) });
const other = fc.record({ verb: fc.constantFrom("delete", "lock"), member, session: fc.constant(SESSION.id) });
const rounds = fc.array(fc.tuple(fc.array(put, { maxLength: 8 }), other), { maxLength: 4 });

const outcomeOf = (write) =>
  write.then(
    ({ index, results }) => index || results[0]?.row.index,
    (error) => error.message,
  );

/** The answers and all that is stored. The indexes come from the clock, so each is replaced by its rank. */
async function historyOf(redis, datacenter, given, sendPuts) {
  const writer = new EntryWriter(redis, datacenter, confirm, 100);
  await new SessionStore(redis, datacenter, confirm).create(SESSION);
  const answers = [];
  for (const [puts, step] of given) {
    answers.push(await sendPuts(writer, puts), await outcomeOf(writer.write(step)));
  }
  const key = (name) => datacenterKey(redis, datacenter, name);
  const stored = await redis.call((client) =>
    Promise.all([
      client.hmget(key("state"), "position", "format"),
      ...["metas", "values"].map(async (name) => Object.entries(await client.hgetallBuffer(key(name))).sort()),
      ...["order", "tombstones", "deleted-at", "held"].map((name) => client.zrange(key(name), 0, -1, "WITHSCORES")),
      client.xrange(key("changes"), "-", "+"),
    ]),
  );
  const text = JSON.stringify([answers, stored], (_, part) =>
    part?.type === "Buffer" ? Buffer.from(part.data).toString("latin1") : part,
  );
  const INDEX = /(?<!\d)\d{16}(?!\d)/g;
  const indexes = [...new Set(text.match(INDEX))].sort();
  return text.replace(INDEX, (index) => `#${indexes.indexOf(index)}`);
}

test("puts sent together answer and store what one transaction each does", async () => {
  using redis = await connectTestRedis();
  await redis.call((client) => client.hset(aclKey(redis, "scopes"), memberOf(TEAM), "{}"));
  const together = (writer, puts) => Promise.all(puts.map((step) => outcomeOf(writer.write(step))));
  const oneByOne = async (writer, puts) => {
    const answers = [];
    for (const step of puts) answers.push(await outcomeOf(writer.transact([step])));
    return answers;
  };
  let run = 0;
  await fc.assert(
    fc.asyncProperty(rounds, async (given) => {
      run++;
      expect(await historyOf(redis, `fast${run}`, given, together)).toBe(
        await historyOf(redis, `plain${run}`, given, oneByOne),
      );
    }),
    { numRuns: 100 },
  );
});

test("of more puts than one script takes, only those authorised at an old epoch are refused", async () => {
  using redis = await connectTestRedis();
  await redis.call((client) => client.hset(aclKey(redis, "state"), "epoch", "1798190000000001"));
  const writer = new EntryWriter(redis, "dc1", confirm, 100);
  const epochs = Array.from({ length: 600 }, (_, n) => [0, 1798190000000001, 1798190000000000][n % 3]);
  const members = epochs.map((_, n) => memberOf(DEFAULT_SCOPE, String(n)));
  const refused = await Promise.all(
    members.map((member, n) =>
      writer.write({ verb: "set", member, value: Buffer.from(String(n)) }, epochs[n]).then(
        () => false,
        (error) => error instanceof AclChanged,
      ),
    ),
  );
  expect(refused).toEqual(epochs.map((_, n) => n % 3 === 2));
  expect(await redis.call((client) => client.hmget(datacenterKey(redis, "dc1", "values"), members))).toEqual(
    refused.map((no, n) => (no ? null : String(n))),
  );
});
