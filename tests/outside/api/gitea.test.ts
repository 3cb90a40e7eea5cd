// Gitea, wrapped from its own description. The suite's script starts it and sets GITEA_URL and GITEA_TOKEN.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, type Arguments } from "./client.ts";

const GITEA = process.env.GITEA_URL!;
const REPOSITORY = { owner: "tester", repo: "notes" };

test("an agent creates a repository, a file, issues and an attachment, and pages through the issues", async (t) => {
  const options = ["--openapi", `${GITEA}/swagger.v1.json`, "--base-url", `${GITEA}/api/v1`];
  const api = await connect(t, [...options, "--api-key-env", "GITEA_TOKEN", "--allow-writes"]);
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
