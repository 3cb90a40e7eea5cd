// What Tomcat makes of our requests. The suite's script starts it and sets TOMCAT_URL.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { connect, type Arguments } from "./client.ts";

const ECHO = `${process.env.TOMCAT_URL}/echo`;
const AWKWARD = 'a b/é&=?%+,[]|{}^"\\#';

const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString("base64");
const FILE = { content: BYTES, encoding: "base64", filename: "Größe 1.png" };
const PART = { filename: "Größe 1.png", type: "image/png", base64: BYTES };

const start = (t: TestContext) => connect(t, ["--openapi", `${import.meta.dirname}/tomcat.yaml`, "--base-url", ECHO, "--allow-writes"]);

test("this Tomcat refuses a raw bracket or pipe, so the other tests mean something", async () => {
  for (const query of ["page[size]=1", "a=b|c"]) assert.equal((await fetch(`${ECHO}/query?${query}`)).status, 400);
});

/** A tool, its arguments, and the parameters and files that Tomcat must find. */
const CASES: Record<string, [string, Arguments, Record<string, string[]>, object[]?]> = {
  "a plain query value": ["query", { plain: AWKWARD }, { plain: [AWKWARD] }],
  "a name with brackets": ["query", { page_size: 5 }, { "page[size]": ["5"] }],
  "a deepObject": [
    "query",
    { filter: { name: AWKWARD, size: { gt: 1 }, ids: [7, 8] } },
    { "filter[name]": [AWKWARD], "filter[size][gt]": ["1"], "filter[ids][0]": ["7"], "filter[ids][1]": ["8"] },
  ],
  "delimited lists": ["query", { pipes: ["a b", "c"], spaces: ["d|e", "f"] }, { pipes: ["a b|c"], spaces: ["d|e f"] }],
  "reserved characters": ["query", { reserved: AWKWARD }, { reserved: [AWKWARD] }],
  "a reserved value that is encoded already": ["query", { reserved: "a%2Fb/c" }, { reserved: ["a/b/c"] }],
  "a fixed query with brackets": ["fixed", { plain: "x" }, { "fields[user]": ["name|email"], plain: ["x"] }],
  "a list in an exploded object": ["query", { exploded: { tag: ["a", AWKWARD], state: "open" } }, { tag: ["a", AWKWARD], state: ["open"] }],
  "a form": [
    "form",
    { title: AWKWARD, note: "", due: null, tags: ["a", "b,c"], pipes: ["d", "e"], meta: { key: AWKWARD } },
    { title: [AWKWARD], note: [""], due: [""], tags: ["a", "b,c"], pipes: ["d|e"], "meta[key]": [AWKWARD] },
  ],
  "a typed upload": [
    "upload_typed",
    { title: AWKWARD, tags: ["a", "b"], scans: [FILE, { content: "hi", filename: "a.txt", content_type: "text/csv" }] },
    { title: [AWKWARD], tags: ["a", "b"] },
    [{ name: "scans", ...PART }, { name: "scans", filename: "a.txt", type: "text/csv", base64: btoa("hi") }],
  ],
  "an untyped upload": ["upload_untyped", { body: { title: AWKWARD, scan: FILE } }, { title: [AWKWARD] }, [{ name: "scan", ...PART }]],
  "an upload whose whole body is binary": ["upload_binary", { body: FILE }, {}, [{ name: "file", ...PART }]],
  "an upload whose field has an empty schema": ["upload_empty_schema", { file: FILE }, {}, [{ name: "file", ...PART }]],
};

for (const [title, [name, input, parameters, files = []]] of Object.entries(CASES)) {
  test(`${title} arrives`, async (t) => {
    const { body } = await (await start(t)).call(name, input);
    assert.deepEqual({ parameters: body.parameters, files: body.files }, { parameters, files });
  });
}

test("a path value arrives as one segment", async (t) => {
  const name = "a b?x#y%é;[]|+";
  assert.equal((await (await start(t)).call("segment", { name })).body.path, `/segment/${name}`);
});

// Tomcat answers an encoded slash with 400, so a path that arrives had real ones.
for (const way of ["pattern", "reserved", "plus", "glob", "extension", "azure"]) {
  test(`a path value keeps the slashes that the description asks for: ${way}`, async (t) => {
    const api = await start(t);
    const name = "racks/a b?é#/slots/[2]|";
    assert.equal((await api.call(`by_${way}`, { name })).body.path, `/${way}/${name}`);
    assert.match(await api.refusal(`by_${way}`, { name: "racks/../slots/1" }), /name: /);
  });
}

test("a value that Tomcat would read as another is refused", async (t) => {
  const api = await start(t);
  assert.match(await api.refusal("query", { pipes: ["a|b", "c"] }), /pipes/);
  assert.match(await api.refusal("query", { filter: { "a][b": "c" } }), /filter/);
  assert.match(await api.refusal("form", { title: "x", tags: [] }), /tags/);
});

test("a write that is redirected to a login page is not a success", async (t) => {
  const message = await (await start(t)).refusal("guarded", {});
  assert.match(message, /\/echo\/login/);
  assert.match(message, /may not have/);
});
