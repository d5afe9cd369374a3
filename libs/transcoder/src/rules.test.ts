import { create, setExtension } from "@bufbuild/protobuf";
import { MethodOptionsSchema } from "@bufbuild/protobuf/wkt";
import { http } from "@hexad/contracts/google/api/annotations_pb";
import { HttpRuleSchema } from "@hexad/contracts/google/api/http_pb";
import { DepotService } from "@hexad/contracts/hexad/testing/v1/depot_pb";
import { expect, test } from "vitest";
import { methodDialect } from "./dialect.ts";
import { Transcoder } from "./transcoder.ts";

const { getCrate, putCrate, loadCrates } = DepotService.method;
const get = (value) => ({ pattern: { case: "get", value } });
const post = (value) => ({ pattern: { case: "post", value } });

function withRule(method, rule) {
  const options = create(MethodOptionsSchema);
  setExtension(options, http, create(HttpRuleSchema, rule));
  return { ...method, proto: { ...method.proto, options } };
}

test.each([
  [{}, "it has no path"],
  [get("/a/{"), "is malformed"],
  [get("/a/{nope}"), 'has no field "nope"'],
  [get("/a/{shelfNumber}"), 'has no field "shelfNumber"'],
  [get("/a/{name.x}"), "name has no fields"],
  [get("/a/{tags}"), "tags repeats"],
  [get("/a/{contents.name}"), "contents repeats"],
  [get("/a/{inner}"), "inner is a message"],
  [{ ...get("/a"), body: "*" }, "a GET has no body"],
  [{ ...post("/a"), body: "nope" }, 'has no field "nope"'],
  [{ ...post("/a/{name}"), body: "name" }, "in both path and body"],
  [{ ...get("/a"), responseBody: "nope" }, 'has no field "nope"'],
  [{ ...get("/a"), additionalBindings: [{ ...get("/b"), additionalBindings: [get("/c")] }] }, "cannot nest"],
  [{ ...get("/a/{name}"), additionalBindings: [get("/a/{note}")] }, "takes the same requests as"],
])("a bad rule stops start-up, naming its RPC: %j", (rule, problem) => {
  const start = () => new Transcoder([withRule(getCrate, rule)]);
  expect(start).toThrow(problem);
  expect(start).toThrow("hexad.testing.v1.DepotService.GetCrate");
});

test("a stream of requests cannot have a rule", () => {
  expect(() => new Transcoder([withRule(loadCrates, post("/a"))])).toThrow("no REST form");
});

test.each([
  [methodDialect(loadCrates, {}), "has a dialect, but no route"],
  [methodDialect(putCrate, { body: "raw" }), "needs a bytes field"],
  [methodDialect(putCrate, { notFoundWhenEmpty: true }), "needs a list"],
  [methodDialect(putCrate, { sources: { counts: { headers: ["x"] } } }), "no parser"],
])("a dialect that cannot work stops start-up: %#", (own, problem) => {
  expect(() => new Transcoder(DepotService.methods, { methods: [own] })).toThrow(problem);
});
