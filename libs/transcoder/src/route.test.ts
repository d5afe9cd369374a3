import { create, toJson, toJsonString } from "@bufbuild/protobuf";
import { timestampDate, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Color, CrateSchema, DepotService } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import { errorInfo } from "@hexad/errors";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { methodDialect } from "./dialect.ts";
import { parseParameters } from "./escapes.ts";
import { JsonEncoder } from "./json-encoder.ts";
import { JsonSchemas } from "./json-schemas.ts";
import { messageStyle } from "./json-style.ts";
import { Route } from "./route.ts";
import { rulesOf } from "./rules.ts";

const { getCrate, putCrate } = DepotService.method;
const listRule = rulesOf(getCrate)[1];

function bindQuery(query, dialect = {}, headers = {}) {
  return new Route(listRule, dialect).bind({ headers, parameters: parseParameters(query, "query") }, [], undefined);
}
const queryJson = (...args) => toJson(CrateSchema, bindQuery(...args));

const text = fc.string({ unit: "binary" });
const flatCrate = fc.record(
  {
    name: text,
    weight: fc.integer(),
    shelfNumber: fc.nat(2 ** 32 - 1),
    balance: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    serial: fc.bigInt(0n, 2n ** 64n - 1n),
    volume: fc.double().filter((number) => !Object.is(number, -0)),
    fragile: fc.boolean(),
    seal: fc.uint8Array(),
    color: fc.constantFrom(Color.RED, Color.BLUE),
    tags: fc.array(text),
    note: text,
    packTime: fc.nat(2 ** 42).map(timestampFromMs),
    insuredValue: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    destination: fc.oneof(
      text.map((value) => ({ case: "city", value })),
      fc.integer().map((value) => ({ case: "dock", value })),
    ),
  },
  { requiredKeys: [], noNullPrototype: true },
);

describe("query binding", () => {
  test.each([
    ["shelf_number=3&packTime=2026-01-31T12:00:00%2B01:00", { shelfNumber: 3, packTime: "2026-01-31T11:00:00Z" }],
    ["inner.inner.shelfNumber=1&inner.name=x", { inner: { name: "x", inner: { shelfNumber: 1 } } }],
    ["tags=a&tags=&tags=a,b", { tags: ["a", "", "a,b"] }],
    ["color=COLOR_RED&stripes=2&stripes=COLOR_RED", { color: "COLOR_RED", stripes: ["COLOR_BLUE", "COLOR_RED"] }],
    [
      "serial=18446744073709551615&balance=-9223372036854775808",
      { serial: "18446744073709551615", balance: "-9223372036854775808" },
    ],
    ["seal=%2B%2F8%3D", { seal: "+/8=" }],
    ["seal=-_8", { seal: "+/8=" }],
    ["shelfLife=1.5s&insuredValue=0", { shelfLife: "1.500s", insuredValue: "0" }],
    ["readMask=shelfNumber,inner.pack_time", { readMask: "shelfNumber,inner.packTime" }],
    ["fragile=True&note", { fragile: true, note: "" }],
    ["name=a+b%2Bc%2520&&", { name: "a b+c%20" }],
    ["weight=1&weight=1&outer.name=x", { weight: 1, outer: { name: "x" } }],
  ])("%s", (query, json) => expect(queryJson(query)).toEqual(json));

  test.each([
    ["weight=2147483648", "INVALID_FIELD", "weight"],
    ["weight=1.0", "INVALID_FIELD", "weight"],
    ["weight=0x10", "INVALID_FIELD", "weight"],
    ["weight=", "INVALID_FIELD", "weight"],
    ["serial=-1", "INVALID_FIELD", "serial"],
    ["serial=18446744073709551616", "INVALID_FIELD", "serial"],
    ["volume=1e999", "INVALID_FIELD", "volume"],
    ["fragile=maybe", "INVALID_FIELD", "fragile"],
    ["fragile", "INVALID_FIELD", "fragile"],
    ["seal=a", "INVALID_FIELD", "seal"],
    ["color=3", "INVALID_FIELD", "color"],
    ["packTime=yesterday", "INVALID_FIELD", "packTime"],
    ["inner.shelf_life=5m", "INVALID_FIELD", "inner.shelf_life"],
    ["shelfNumber=1&shelf_number=2", "INVALID_FIELD", "shelf_number"],
    ["city=a&dock=1", "INVALID_FIELD", "dock"],
    ["city=a&outer.name=b", "INVALID_FIELD", "outer.name"],
    ["colour=red", "UNKNOWN_PARAMETER", "colour"],
    ["Weight=1", "UNKNOWN_PARAMETER", "Weight"],
    ["inner=1", "UNKNOWN_PARAMETER", "inner"],
    ["counts.a=1", "UNKNOWN_PARAMETER", "counts.a"],
    ["contents.name=a", "UNKNOWN_PARAMETER", "contents.name"],
    ["packTime.seconds=1", "UNKNOWN_PARAMETER", "packTime.seconds"],
    ["__proto__.name=a", "UNKNOWN_PARAMETER", "__proto__.name"],
    [`${"inner.".repeat(32)}name=a`, "UNKNOWN_PARAMETER", `${"inner.".repeat(32)}name`],
    ["name=%E9", "BAD_ESCAPE", undefined],
  ])("%s is refused, by name", async (query, reason, field) => {
    const info = errorInfo(
      await Promise.resolve(query)
        .then(bindQuery)
        .catch((error) => error),
    );
    expect([info?.reason, info?.metadata.field]).toEqual([reason, field]);
  });

  test("a dialect can relax names and add switches", () => {
    const dialect = { parameters: { ignoreUnknown: true, ignoreCase: true, switches: true } };
    expect(queryJson("WEIGHT=1&what=ever&fragile&Inner.Fragile=", dialect)).toEqual({
      weight: 1,
      fragile: true,
      inner: { fragile: true },
    });
    expect(queryJson("fragile=false", dialect)).toEqual({});
  });

  test("a dialect can take a field from other parameters or from headers", () => {
    const minutes = {
      schema: {},
      expected: "minutes",
      parse: (given) => create(CrateSchema.field.shelfLife.message, { seconds: 60n * BigInt(given) }),
    };
    const sources = { name: { parameters: ["ns"], headers: ["x-new", "x-old"] }, shelfLife: { parser: minutes } };
    const dialect = { methods: [methodDialect(getCrate, { sources })] };
    expect(queryJson("shelfLife=2", dialect, { "x-old": "old" })).toEqual({ name: "old", shelfLife: "120s" });
    expect(queryJson("", dialect, { "x-old": "old", "x-new": "new" })).toEqual({ name: "new" });
    expect(queryJson("ns=query", dialect, { "x-new": "new" })).toEqual({ name: "query" });
    expect(() => bindQuery("name=own", dialect)).toThrow('no parameter named "name"');
  });

  test("a dialect can spell parameters unlike its JSON, and require one", () => {
    const methods = [methodDialect(getCrate, { sources: { tags: { required: true } } })];
    const dialect = { parameters: { names: "pascal" }, json: { names: "snake" }, methods };
    expect(queryJson("Tags=&ShelfNumber=1", dialect)).toEqual({ tags: [""], shelfNumber: 1 });
    expect(() => bindQuery("ShelfNumber=1", dialect)).toThrow("Tags is required");
  });

  test("any message survives the trip through a query, in either spelling", () => {
    const pairs = (json, path) =>
      Object.entries(json).flatMap(([name, value]) => {
        if (name === "inner") return pairs(value, `${path}inner.`);
        return [value].flat().map((item) => [path + name, String(item)]);
      });
    fc.assert(
      fc.property(
        flatCrate,
        flatCrate,
        fc.boolean(),
        fc.boolean(),
        (outer, inner, useProtoFieldName, enumAsInteger) => {
          const crate = create(CrateSchema, { ...outer, inner: { ...inner, note: "so that it is set" } });
          const query = new URLSearchParams(
            pairs(toJson(CrateSchema, crate, { useProtoFieldName, enumAsInteger }), ""),
          );
          expect(queryJson(query.toString())).toEqual(toJson(CrateSchema, crate));
        },
      ),
    );
  });

  test("any query is bound or refused with a reason", () => {
    const name = fc.constantFrom(
      ...CrateSchema.fields.flatMap((field) => [field.name, `inner.${field.jsonName}`, `outer.${field.name}`]),
    );
    const value = fc.oneof(
      fc.string(),
      fc.constantFrom("1", "-0", "1s", "true", "NaN", "%", "0000-00-00T00:00:00Z", "a_1,B"),
    );
    fc.assert(
      fc.property(fc.array(fc.tuple(name, value), { maxLength: 3 }), (parameters) => {
        try {
          bindQuery(parameters.map((pair) => pair.join("=")).join("&"));
        } catch (error) {
          expect(["INVALID_FIELD", "UNKNOWN_PARAMETER", "BAD_ESCAPE"]).toContain(errorInfo(error)?.reason);
        }
      }),
    );
  });
});

describe("JSON styles", () => {
  const deepCrate = fc
    .record({
      flat: flatCrate,
      inner: fc.option(flatCrate, { nil: undefined }),
      contents: fc.array(flatCrate, { maxLength: 2 }),
      counts: fc.dictionary(fc.stringMatching(/^[a-z"\\]*$/), fc.bigInt(0n, 2n ** 63n - 1n), { noNullPrototype: true }),
      extras: fc.constantFrom(undefined, { big: 1e21, list: [null, "12345678901234567890", 1234567890123456] }),
    })
    .map(({ flat, ...rest }) => create(CrateSchema, { ...flat, ...rest }));

  test("the default is stock proto JSON", () => {
    const encode = new JsonEncoder({}).message(CrateSchema);
    fc.assert(
      fc.property(
        deepCrate,
        (crate) => void expect(JSON.parse(encode(crate))).toEqual(JSON.parse(toJsonString(CrateSchema, crate))),
      ),
    );
  });

  test("whatever a style writes, it reads back exactly", () => {
    const style = fc.record({
      names: fc.constantFrom("camel", "snake", "pascal"),
      writeDefaults: fc.boolean(),
      bareInt64: fc.boolean(),
      enumsAsNumbers: fc.boolean(),
    });
    fc.assert(
      fc.property(deepCrate, style, (crate, json) => {
        const body = Buffer.from(new JsonEncoder(json).message(CrateSchema)(crate));
        const read = new Route(rulesOf(putCrate)[0], { json }).bind(
          { headers: {}, parameters: [] },
          [crate.name],
          body,
        );
        expect(toJson(CrateSchema, read)).toEqual(toJson(CrateSchema, crate));
      }),
    );
  });

  test.each([{}, { names: "pascal", writeDefaults: true, bareInt64: true }, { names: "snake", enumsAsNumbers: true }])(
    "whatever the style %j writes matches its schema, with no key to spare",
    (style) => {
      const schemas = {};
      const root = new JsonSchemas(style, "response", schemas).message(CrateSchema);
      for (const schema of Object.values(schemas)) schema.additionalProperties = false;
      const matches = new Ajv2020({ strict: false, validateFormats: false }).compile({
        ...root,
        components: { schemas },
      });
      const encode = new JsonEncoder(style).message(CrateSchema);
      fc.assert(fc.property(deepCrate, (crate) => matches(JSON.parse(encode(crate)))));
      expect(matches({ shelf_number: "1", ShelfNumber: 1 })).toBe(false);
    },
  );

  test("a style can write a message's fields among its parent's", () => {
    const encode = new JsonEncoder({ messages: [messageStyle(CrateSchema, { inner: { inline: true } })] }).message(
      CrateSchema,
    );
    const crates = [{ weight: 1, inner: { name: "a" } }, { weight: 1, inner: {} }, {}];
    expect(crates.map((crate) => encode(create(CrateSchema, crate)))).toEqual([
      '{"weight":1,"name":"a"}',
      '{"weight":1}',
      "{}",
    ]);
  });

  test("a style renames, omits and formats fields, and writes 64 bits exactly", () => {
    const year = { schema: {}, encode: (time) => String(timestampDate(time).getUTCFullYear()) };
    const fields = { name: { name: "ID" }, weight: { omit: "when-unset" }, packTime: { format: year } };
    const only = ["name", "weight", "serial", "fragile", "tags", "note", "packTime"];
    const encoder = new JsonEncoder({
      names: "pascal",
      writeDefaults: true,
      bareInt64: true,
      messages: [messageStyle(CrateSchema, fields, only)],
    });
    expect(
      encoder.message(CrateSchema)(
        create(CrateSchema, { serial: 2n ** 64n - 1n, volume: 1, packTime: timestampFromMs(0) }),
      ),
    ).toBe('{"ID":"","Serial":18446744073709551615,"Fragile":false,"Tags":[],"Note":null,"PackTime":1970}');
  });
});
