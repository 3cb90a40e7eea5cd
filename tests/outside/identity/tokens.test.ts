// The server gets tokens from the issuer for an API that accepts only the ones made for it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { jwtVerify } from "jose";
import { publishedKeys } from "../team/issuer.ts";
import { textOf } from "../team/support.ts";
import { startPlatform } from "./platform.ts";

const RESOURCE = "https://ledger.example/";
const SCOPE = "expenses:read";

type Person = Awaited<ReturnType<Awaited<ReturnType<typeof startPlatform>>["signIn"]>>;

async function start(t: TestContext, type: string) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const platform = await startPlatform(
    t,
    (issuer) => `
      [api.ledger]
      base_url = "http://127.0.0.1:${(server.address() as AddressInfo).port}"
      auth = { type = "${type}", token_url = "${issuer}/token", client_id_env = "CLIENT_ID", env = "CLIENT_SECRET", resource = "${RESOURCE}", scopes = ["${SCOPE}"] }

      [api.ledger.tools.account]
      description = "Says whose account this is."
      endpoint = "GET /account"
    `,
  );

  const keys = await publishedKeys(platform.issuer.url);
  const seen = new Set<string>();
  const revoked = new Set<string>();
  server.on("request", (request, response) => {
    const token = request.headers.authorization?.replace("Bearer ", "") ?? "";
    seen.add(token);
    if (revoked.has(token)) return void response.writeHead(401).end();
    jwtVerify(token, keys, { issuer: platform.issuer.url, audience: RESOURCE }).then(
      ({ payload }) => response.writeHead(200, { "content-type": "text/plain" }).end(`${payload.sub} ${payload.scope} ${token}`),
      () => response.writeHead(401).end(),
    );
  });

  /** Whom the API took the caller for. */
  async function owner({ client }: Person) {
    const text = textOf(await client.callTool({ name: "account", arguments: {} }));
    for (const token of seen) assert.ok(!text.includes(token), "the API's echo of its token is not redacted");
    const [subject, scope] = text.split(" ");
    assert.equal(scope, SCOPE, text);
    return subject;
  }
  return { platform, seen, owner, revokeAll: () => seen.forEach((token) => revoked.add(token)) };
}

for (const [type, owners, tokens] of [
  ["client_credentials", ["robot", "robot", "robot", "robot"], 1],
  ["token_exchange", ["ada", "bob", "ada", "bob"], 2],
] as const) {
  test(`${type}: the API sees ${[...new Set(owners)].join(" and ")}, by tokens that are kept until it refuses them`, async (t) => {
    const { platform, seen, owner, revokeAll } = await start(t, type);
    const ada = await platform.signIn("ada");
    const bob = await platform.signIn("bob", "legacy");
    const callAtOnce = () => Promise.all([ada, bob, ada, bob].map(owner));

    assert.deepEqual(await callAtOnce(), owners);
    assert.deepEqual(await callAtOnce(), owners);
    assert.equal(seen.size, tokens);

    revokeAll();
    assert.deepEqual(await callAtOnce(), owners);
    assert.equal(seen.size, 2 * tokens);
    assert.ok(!seen.has(ada.token) && !seen.has(bob.token));

    const lines = await platform.audit([ada.token, bob.token, ...seen]);
    assert.equal(lines.length, 12);
    assert.deepEqual(new Set(lines.map(({ caller, outcome }) => `${caller} ${outcome}`)), new Set(["ada ok", "bob ok"]));
  });
}
