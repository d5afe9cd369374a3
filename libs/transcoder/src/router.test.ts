import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Router } from "./router.ts";
import { parseTemplate } from "./template.ts";

function routerOf(routes, rules?) {
  const router = new Router(rules);
  for (const route of routes) {
    const [method, template] = route.split(" ");
    router.add(method, parseTemplate(template), route);
  }
  return router;
}

describe("a template", () => {
  test("has segments, variables and a verb", () => {
    expect(parseTemplate("/v1/*/{a.b=x/*}/{c}/{d=y/**}:undo")).toEqual({
      segments: [{ literal: "v1" }, "*", { literal: "x" }, "*", "*", { literal: "y" }, "**"],
      variables: [
        { field: "a.b", start: 2, end: 4 },
        { field: "c", start: 4, end: 5 },
        { field: "d", start: 5, end: Infinity },
      ],
      verb: "undo",
    });
  });

  test.each([
    "",
    "/",
    "v1",
    "/v1/",
    "/v1//a",
    "/{}",
    "/{a",
    "/{a={b}}",
    "/{a=}",
    "/a*",
    "/a{b}",
    "/**/a",
    "/{a=**}/b",
    "/{a}/{a}",
    "/a:",
    "/a:b:c",
    "/a?b",
  ])("%j is refused", (text) => expect(() => parseTemplate(text)).toThrow(`the path template "${text}"`));
});

describe("routing", () => {
  const router = routerOf([
    "GET /a/b/c",
    "GET /a/{one}/d",
    "GET /a/{rest=**}",
    "GET /n/{name}",
    "DELETE /n/{name}",
    "PUT /n/special",
    "POST /n/{name}:stop",
    "GET /m/{name=x/*}",
    "* /any",
  ]);

  test.each([
    ["GET /a/b/c", "GET /a/b/c", []],
    ["GET /a/b/d", "GET /a/{one}/d", ["b"]],
    ["GET /a/b/e", "GET /a/{rest=**}", ["b/e"]],
    ["GET /a//d", "GET /a/{rest=**}", ["/d"]],
    ["GET /a", "GET /a/{rest=**}", [""]],
    ["GET /a/b/", "GET /a/{rest=**}", ["b/"]],
    ["GET /a/../b/./c", "GET /a/{rest=**}", ["../b/./c"]],
    ["GET /%61/b/c", "GET /a/b/c", []],
    ["GET /n/special", "GET /n/{name}", ["special"]],
    ["HEAD /n/x", "GET /n/{name}", ["x"]],
    ["PATCH /any", "* /any", []],
    ["POST /n/x:y:stop", "POST /n/{name}:stop", ["x:y"]],
    ["GET /n/x:start", "GET /n/{name}", ["x:start"]],
    ["GET /n/x%3Astop", "GET /n/{name}", ["x:stop"]],
    ["GET /a/x:stop", "GET /a/{rest=**}", ["x:stop"]],
    ["GET /n/a%2Fb+c%20d", "GET /n/{name}", ["a/b+c d"]],
    ["GET /n/%252F", "GET /n/{name}", ["%2F"]],
    ["GET /n/caf\xc3\xa9", "GET /n/{name}", ["café"]],
    ["GET /m/x/a%2fb%20c", "GET /m/{name=x/*}", ["x/a%2fb c"]],
  ])("%s takes %s", (request, route, values) => {
    expect(router.match(...request.split(" "))).toEqual({ route, values });
  });

  test.each([
    ["GET /nothing", []],
    ["GET /N/x", []],
    ["GET /n/x/", []],
    ["GET /n/", []],
    ["POST /n/special", ["DELETE", "GET", "HEAD", "PUT"]],
    ["GET /n/x:stop", ["POST"]],
  ])("%s has no route, and its path allows %j", (request, allowed) => {
    expect(router.match(...request.split(" "))).toEqual({ allowed });
  });

  test.each(["/n/%", "/n/%4", "/n/%zz", "/n/%ff", "/n/%C0%AF", "/n/\xe9"])("%j is a bad escape", async (path) => {
    await expect(async () => router.match("GET", path)).rejects.toHaveReason("BAD_ESCAPE");
  });

  test("a dialect can ignore case and a trailing slash, and decode every slash", () => {
    const relaxed = routerOf(["GET /Kv/{key=**}"], {
      ignoreCase: true,
      ignoreTrailingSlash: true,
      decodeSlashes: true,
    });
    expect(relaxed.match("GET", "/kV/A%2Fb/").values).toEqual(["A/b"]);
  });

  test("two templates that differ only in their variables conflict", () => {
    const conflicted = routerOf(["GET /a/{x}/c"]);
    expect(conflicted.add("GET", parseTemplate("/{y=a/*/c}"), "second")).toBe("GET /a/{x}/c");
  });
});

describe("properties", () => {
  const value = fc.string({ unit: "binary", minLength: 1 });

  test("any values, put into any template, come out again", () => {
    const part = fc.oneof(
      fc.constantFrom("v1", "a-b", "x.y").map((literal) => () => ({ template: literal, path: literal, values: [] })),
      value.map((text) => (i) => ({ template: `{f${i}}`, path: encodeURIComponent(text), values: [text] })),
      value.map((text) => (i) => ({
        template: `{f${i}.name=in/*}`,
        path: `in/${encodeURIComponent(text)}`,
        values: [`in/${text.replaceAll("/", "%2F")}`],
      })),
    );
    fc.assert(
      fc.property(fc.array(part, { minLength: 1 }), fc.constantFrom("", ":run"), (makers, verb) => {
        const parts = makers.map((make, i) => make(i));
        const joined = (key) => `/${parts.map((each) => each[key]).join("/")}${verb}`;
        const { values } = routerOf([`GET ${joined("template")}`]).match("GET", joined("path"));
        expect(values).toEqual(parts.flatMap((each) => each.values));
      }),
    );
  });

  test("of the templates that match, the most specific wins, whatever their order", () => {
    const template = fc
      .tuple(fc.array(fc.constantFrom("a", "b", "*"), { minLength: 1, maxLength: 3 }), fc.boolean())
      .map(([segments, open]) => `/${[...segments, ...(open ? ["**"] : [])].join("/")}`);
    const path = fc
      .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 4 })
      .map((parts) => `/${parts.join("/")}`);
    const matches = (text, target) =>
      new RegExp(`^${text.replace("/**", "(/.+)?").replaceAll("*", "[^/]+")}$`).test(target);
    const rank = (text) => text.replace("**", "2").replaceAll("*", "1").replace(/[ab]/g, "0");
    fc.assert(
      fc.property(fc.uniqueArray(template, { maxLength: 12 }), path, (templates, target) => {
        const [best] = templates.filter((text) => matches(text, target)).sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
        expect(routerOf(templates.map((text) => `GET ${text}`)).match("GET", target).route).toBe(best && `GET ${best}`);
      }),
    );
  });
});
