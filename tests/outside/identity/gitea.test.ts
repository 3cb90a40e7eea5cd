// People work in Gitea through one server. The suite's script sets GITEA_URL, and GITEA_TOKEN for an administrator.
import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeJwt } from "jose";
import { RIGHT, startPlatform } from "./platform.ts";

const API = `${process.env.GITEA_URL}/api/v1`;
const TOKEN = process.env.GITEA_TOKEN!;
const REPOSITORY = { owner: "operator", repo: "site" };
const ISSUES = "/repos/operator/site/issues";
const CONFIG = `
[scopes]
"issue*" = "${RIGHT}"

[api.gitea]
openapi = "${process.env.GITEA_URL}/swagger.v1.json"
base_url = "${API}"
auth = [{ env = "GITEA_TOKEN" }, { type = "subject", name = "Sudo" }]
allow_writes = true
include = ["issueCreateIssue", "issueEditIssue"]
`;

/** Asks Gitea itself, as its administrator. */
async function gitea(path: string, body?: object) {
  const headers = { authorization: TOKEN, "content-type": "application/json" };
  const response = await fetch(API + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test("each person is the author of their issue, a scope is no role, and the audit log says who did what", async (t) => {
  for (const username of ["ada", "bob", "visitor"]) {
    await gitea("/admin/users", { username, email: `${username}@example.com`, password: crypto.randomUUID(), must_change_password: false });
  }
  await gitea("/user/repos", { name: REPOSITORY.repo });
  const platform = await startPlatform(t, () => CONFIG);
  const ada = await platform.signIn("ada");
  const bob = await platform.signIn("bob", "legacy");
  const visitor = await platform.signIn("visitor");
  const create = (title: string) => ({ name: "issueCreateIssue", arguments: { ...REPOSITORY, title } });

  assert.ok(!(await ada.client.callTool(create("First"))).isError);
  assert.ok(!(await bob.client.callTool(create("Second"))).isError);
  const close = { name: "issueEditIssue", arguments: { ...REPOSITORY, index: 2, state: "closed" } };
  assert.ok(!(await bob.client.callTool(close)).isError);
  // Gitea's own rules hold too: the issue is not ada's.
  assert.ok((await ada.client.callTool(close)).isError);

  assert.equal(decodeJwt(visitor.token).scope, RIGHT);
  assert.deepEqual((await visitor.client.listTools()).tools.filter(({ name }) => name.startsWith("issue")), []);
  await assert.rejects(visitor.client.callTool(create("Third")));

  const issues: any[] = await gitea(`${ISSUES}?state=all`);
  assert.deepEqual(issues.map(({ number, title, user, state }) => [number, title, user.login, state]).sort(), [
    [1, "First", "ada", "open"],
    [2, "Second", "bob", "closed"],
  ]);

  const lines = await platform.audit([TOKEN.replace("token ", ""), ada.token, bob.token, visitor.token]);
  assert.deepEqual(
    new Set(lines.map(({ caller, tool, upstream, outcome, arguments: input }) => [caller, tool, upstream, outcome, input.title ?? input.index])),
    new Set([
      ["ada", "issueCreateIssue", `POST ${API}${ISSUES}`, "ok", "First"],
      ["bob", "issueCreateIssue", `POST ${API}${ISSUES}`, "ok", "Second"],
      ["bob", "issueEditIssue", `PATCH ${API}${ISSUES}/2`, "ok", 2],
      ["ada", "issueEditIssue", `PATCH ${API}${ISSUES}/2`, "refused", 2],
      ["visitor", "issueCreateIssue", null, "insufficient_scope", "Third"],
    ]),
  );
});
