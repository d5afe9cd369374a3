import { Readable } from "node:stream";
import { TempDir } from "@hexad/testing";
import { describe, expect, test } from "vitest";
import { readAccountList } from "./account-list.ts";
import { readCatalogFile } from "./catalog-file.ts";
import { readPasteFile } from "./paste-file.ts";

async function read(reader, content) {
  await using files = new TempDir();
  return await reader(files.write("input", content));
}

describe("an account list", () => {
  const accounts = async (path) => (await Readable.from(readAccountList(path)).toArray()).flat();

  test("has its lines trimmed and unquoted, and its heading and empty lines dropped", async () => {
    const lines = [
      "",
      "E-Mail",
      " a@example.com\t",
      "'b@example.com'",
      '""',
      "o'brien@example.com",
      "+1 555 0100",
      '"Two Words"',
      "email",
    ];
    expect(await read(accounts, lines.join("\r\n"))).toEqual([
      "a@example.com",
      "b@example.com",
      "o'brien@example.com",
      "+1 555 0100",
      "Two Words",
      "email",
    ]);
  });

  test.each([
    "b@example.com:hunter2",
    "b@example.com,hunter2",
    "b@example.com;hunter2",
    "b@example.com|hunter2",
    "b@example.com\thunter2",
    "b@example.com hunter2",
    '"b@example.com","hunter2"',
    "user hunter2",
    "<hunter2@example.com>",
    "hunter2@",
    "b@example.com/hunter2",
    "hunter2@example.comc@example.com",
    "'hunter2@example.com",
    "“hunter2@example.com”",
    "```hunter2",
    "hunter2\0",
    "hunter2".repeat(40),
  ])("with the line %j is refused by number, without quoting it", async (line) => {
    const { message } = await read(accounts, `a@example.com\n\n${line}\n`).catch((error) => error);
    expect(message).toContain("input, line 3: ");
    expect(message).not.toContain("hunter2");
  });
});

describe("a catalogue", () => {
  test.each([
    '[{"Name":"A","IsSensitive":true,"Future":[1]},{"Name":"B"}]',
    '{"name":"A","is_sensitive":true,"Title":null}\n\n{"NAME":"B"}\n',
  ])("gives only the fields that it has: %s", async (text) => {
    const entries = await read(readCatalogFile, text);
    expect(entries.map(({ breach, fields }) => [breach.name, fields])).toEqual([
      ["A", ["name", "is_sensitive"]],
      ["B", ["name"]],
    ]);
  });

  test.each([
    ['{"Name":"B","Title":"cut', "line 3: this is not valid JSON at column 21; is the file cut off?"],
    ['{"Name":"B"}', "line 3: this is not valid JSON at column 13; is the file cut off?"],
    ['{"Name":B},\n{"Name":"C"}]', "line 3: this is not valid JSON at column 9"],
    ['{"Name":"B"},]', /line 3: this is not valid JSON at column 14$/],
    ['"B"]', "line 3: expected a JSON object"],
    ['{"Title":"B"}]', "line 3: Name is missing"],
    ['{"Name":"a"}]', "line 3: a is given twice"],
    ['{"Name":"B/../C"}]', "line 3: Name must be"],
    ['{"Name":"B","IsSensitive":"true"}]', "line 3: IsSensitive must be true or false"],
    ['{"Name":"B","PwnCount":1.5}]', "line 3: PwnCount must be a whole number"],
    ['{"Name":"B","AddedDate":"01/02/2024"}]', "line 3: AddedDate must be a time such as"],
    ['{"Name":"B","BreachDate":"2024-02-30"}]', "line 3: BreachDate must be a date such as"],
    [`{"Name":"B","x":${"[".repeat(100_000)}`, "line 3: the JSON nests too deeply"],
  ])("with bad record %# is refused by line", async (record, message) => {
    await expect(read(readCatalogFile, `[\n{"Name":"A"},\n${record}`)).rejects.toThrow(message);
  });

  test.each(["", "[]"])("that is %j is refused", async (text) => {
    await expect(read(readCatalogFile, text)).rejects.toThrow("it holds no records");
  });
});

test.each([
  [{ Source: "Dropbox" }, "Source must be one of Pastebin, Pastie, Slexy, Ghostbin, QuickLeak, JustPaste, AdHocUrl"],
  [{ Id: "" }, "Id must be"],
  [{ Id: "first" }, "an earlier paste has the same Source and Id"],
  [{ Accounts: undefined }, "Accounts is missing"],
  [{ Accounts: ["a@example.com", "b@example.com:hunter2"] }, "item 2 of Accounts: there is a separator"],
])("a paste with %j is refused by line", async (difference, message) => {
  const paste = { Source: "Pastebin", Id: "first", Accounts: ["a@example.com"] };
  const text = [paste, { ...paste, Id: "second", ...difference }].map((each) => JSON.stringify(each)).join("\n");
  await expect(read(readPasteFile, text)).rejects.toThrow(`input, line 2: ${message}`);
});
