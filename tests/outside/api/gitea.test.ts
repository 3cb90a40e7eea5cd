// Gitea, wrapped from its own description. The suite's script starts it and sets GITEA_URL and GITEA_TOKEN.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { connect, type Arguments } from "./client.ts";

const GITEA = process.env.GITEA_URL!;
const REPOSITORY = { owner: "tester", repo: "notes" };
const OPTIONS = ["--openapi", `${GITEA}/swagger.v1.json`, "--base-url", `${GITEA}/api/v1`, "--api-key-env", "GITEA_TOKEN", "--allow-writes"];

test("an agent creates a repository, a file, issues and an attachment, and pages through the issues", async (t) => {
  const api = await connect(t, OPTIONS);
  assert.equal((await api.tools()).length, 4);

  /** Searches, describes and calls, as an agent does. */
  async function perform(query: string, name: string, input: Arguments) {
    const { operations } = await api.call("search_operations", { query, limit: 3 });
    assert.ok(operations.some((hit: any) => hit.name === name), `${query}: ${JSON.stringify(operations)}`);
    const { call_with } = await api.call("describe_operation", { name });
    return api.call(call_with, { name, arguments: input });
  }
  const download = async (url: string) => {
    const response = await fetch(url, { headers: { authorization: process.env.GITEA_TOKEN! } });
    return Buffer.from(await response.arrayBuffer());
  };

  const created = await perform("create a repository", "createCurrentUserRepo", { name: "notes", private: true, auto_init: true });
  assert.deepEqual([created.status, created.body.full_name], [201, "tester/notes"]);

  const file = { ...REPOSITORY, filepath: "docs/a.md" };
  const added = await perform("create a file in a repository", "repoCreateFile", { ...file, content: btoa("# Notes\n") });
  assert.equal(added.body.content.path, "docs/a.md");
  assert.equal(await perform("get a raw file", "repoGetRawFile", file), "# Notes\n");

  const titles = [1, 2, 3, 4, 5].map((number) => `Größe ${number}`);
  for (const title of titles) await perform("create an issue", "issueCreateIssue", { ...REPOSITORY, title, body: "Text" });

  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const attachment = { content: bytes.toString("base64"), encoding: "base64", filename: "bytes.zip" };
  const attached = await perform("upload an attachment to an issue", "issueCreateIssueAttachment", { ...REPOSITORY, index: 1, attachment });
  assert.equal(attached.body.name, "bytes.zip");
  assert.deepEqual(await download(`${GITEA}/attachments/${attached.body.uuid}`), bytes);

  const listed: unknown[] = [];
  let pages = 0;
  for (let hasNext = true; hasNext; ) {
    const page = await perform("list issues of a repository", "issueListIssues", { ...REPOSITORY, limit: 2, page: ++pages, response_fields: ["title"] });
    assert.equal(page.headers["x-total-count"], "5");
    listed.push(...page.body);
    hasNext = page.headers.link.includes('rel="next"');
  }
  assert.equal(pages, 3);
  assert.deepEqual(new Set(listed), new Set(titles.map((title) => ({ title }))));

  const again = { name: "createCurrentUserRepo", arguments: { name: "notes" } };
  assert.match(await api.refusal("call_write_operation", again), /409.*already exists/);
});

/** Lists every operation as a tool, and makes a repository for one test. */
async function withRepository(t: TestContext, repo: string) {
  const api = await connect(t, [...OPTIONS, "--menu", "all"]);
  await api.call("createCurrentUserRepo", { name: repo, auto_init: true, description: "Old words" });
  return { api, at: { owner: "tester", repo } };
}

/** Where a cut result says that its rest starts. */
function nextOffset(note = ""): number | undefined {
  const digits = /\boffset=(\d+)/.exec(note)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

test("an empty string clears a field, and leaving it out keeps it", async (t) => {
  const { api, at } = await withRepository(t, "clearing");
  await api.call("repoEdit", { ...at, website: "https://example.com" });
  assert.equal((await api.call("repoGet", at)).body.description, "Old words");

  await api.call("repoEdit", { ...at, description: "" });
  const { body } = await api.call("repoGet", at);
  assert.deepEqual([body.description, body.website], ["", "https://example.com"]);
});

test("a blank that is not valid is refused on a write, and is no filter on a read", async (t) => {
  const { api, at } = await withRepository(t, "blanks");
  await api.call("issueCreateIssue", { ...at, title: "Before" });
  for (const due_date of ["", null]) {
    assert.match(await api.refusal("issueEditIssue", { ...at, index: 1, title: "After", due_date }), /due_date: .*leave/is);
  }
  const { body } = await api.call("issueListIssues", { ...at, since: "", response_fields: ["title"] });
  assert.deepEqual(body, [{ title: "Before" }]);
});

test("a long file is read to its end by offset", async (t) => {
  const { api, at } = await withRepository(t, "long");
  const file = { ...at, filepath: "logs/build.log" };
  const log = Array.from({ length: 4000 }, (_, line) => `${line}: Größe 🦀 "ok"\n`).join("");
  await api.call("repoCreateFile", { ...file, content: Buffer.from(log).toString("base64") });

  const pages: string[] = [];
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const { texts } = await api.result("repoGetRawFile", { ...file, offset });
    pages.push(texts[0]);
    offset = nextOffset(texts[1] && JSON.parse(texts[1]).note);
    assert.ok(pages.length < 10);
  }
  assert.ok(pages.length > 2);
  assert.equal(pages.join(""), log);
});

test("a list that was cut is followed by offset, and then by page, without a gap", async (t) => {
  const { api, at } = await withRepository(t, "many");
  const numbers = Array.from({ length: 35 }, (_, index) => index + 1);
  for (const number of numbers) await api.call("issueCreateIssue", { ...at, title: `Issue ${number}`, body: "Words. ".repeat(150) });

  const seen: number[] = [];
  let cuts = 0;
  for (let page = 1, offset = 0; ; ) {
    const { body, headers, note } = await api.call("issueListIssues", { ...at, limit: 30, page, offset });
    seen.push(...body.map((issue: any) => issue.number));
    assert.ok(body.length > 0 && seen.length <= numbers.length);
    offset = nextOffset(note) ?? 0;
    if (offset > 0) cuts++;
    else if (headers.link.includes('rel="next"')) page++;
    else break;
  }
  assert.ok(cuts > 0);
  assert.deepEqual(seen.toSorted((one, other) => one - other), numbers);
});
