// The official clients sign in through oidc-provider, whose tokens are then held against every route.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { serve } from "../server.ts";
import { person, REGISTERED, signingKey, startIssuer, type Algorithm } from "./issuer.ts";
import { APPROVAL, ERAS, freePort, INFO, TEAM, textOf, YES } from "./support.ts";

const WHOAMI = { name: "whoami", arguments: {} };

async function start(t: TestContext, algorithm: Algorithm, settings: Record<string, string> = {}) {
  const key = await signingKey(algorithm);
  const issuer = await startIssuer(t, key);
  const port = await freePort();
  const { url } = await serve(t, TEAM, {
    MCP_HTTP_PORT: port,
    MCP_OAUTH_ISSUER: issuer.url,
    MCP_PUBLIC_URL: `http://127.0.0.1:${port}/mcp`,
    ...settings,
  });
  return { key, issuer, url };
}

/** Meets the 401, lets the person sign in, and connects again. */
async function signIn(t: TestContext, url: URL, mode: keyof typeof ERAS, registration?: object) {
  const authProvider = person("ada", registration);
  const connect = async (transport: StreamableHTTPClientTransport) => {
    const client = new Client(INFO, { capabilities: { elicitation: {} }, versionNegotiation: { mode } });
    client.setRequestHandler("elicitation/create", () => YES);
    await client.connect(transport);
    t.after(() => client.close());
    return client;
  };
  const transport = new StreamableHTTPClientTransport(url, { authProvider });
  const first = new StreamableHTTPClientTransport(url, { authProvider });
  await assert.rejects(connect(first), UnauthorizedError);
  await first.finishAuth(authProvider.kept.callback);
  return { client: await connect(transport), finishAuth: () => transport.finishAuth(authProvider.kept.callback) };
}

for (const mode of ["auto", "legacy"] as const) {
  test(`a ${ERAS[mode]} client goes from 401 to a call in the person's name`, async (t) => {
    const { client } = await signIn(t, (await start(t, "RS256")).url, mode);
    assert.equal(client.getNegotiatedProtocolVersion(), ERAS[mode]);
    assert.equal(textOf(await client.callTool(APPROVAL)), "Expense 7 is approved by ada.");
  });
}

test("a client that signed in with few scopes steps up when a call needs more", async (t) => {
  const { url } = await start(t, "RS256", { MCP_OAUTH_SCOPES: "drills" });
  const { client, finishAuth } = await signIn(t, url, "auto", REGISTERED);
  const isListed = async () => (await client.listTools()).tools.some(({ name }) => name === APPROVAL.name);
  assert.equal(await isListed(), false);

  await assert.rejects(client.callTool(APPROVAL), UnauthorizedError);
  await finishAuth();
  assert.equal(await isListed(), true);
  assert.equal(textOf(await client.callTool(APPROVAL)), "Expense 7 is approved by ada.");
});

test("a 1.x client signs in too", async (t) => {
  const { url } = await start(t, "RS256");
  const authProvider = person("bob");
  const first = new OldTransport(url, { authProvider });
  await assert.rejects(new OldClient(INFO).connect(first), /Unauthorized/);
  await first.finishAuth(authProvider.kept.callback.get("code"));

  const client = new OldClient(INFO);
  await client.connect(new OldTransport(url, { authProvider }));
  t.after(() => client.close());
  assert.equal(JSON.parse(textOf(await client.callTool(WHOAMI))).subject, "bob");
});

/** The status of each route that lists or runs anything. */
async function statuses(url: URL, token: string): Promise<number[]> {
  const message = (method: string, params: object) => JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const _meta = { "io.modelcontextprotocol/protocolVersion": ERAS.auto, "io.modelcontextprotocol/clientCapabilities": {} };
  const mirrored = { "mcp-protocol-version": ERAS.auto, "mcp-method": "tools/call", "mcp-name": WHOAMI.name };
  const routes: [string, string?, object?][] = [
    ["/mcp"],
    ["/mcp", undefined, { accept: "text/event-stream" }],
    ["/metrics"],
    ["/openapi.json"],
    ["/invoke/whoami", "{}"],
    ["/mcp", message("tools/call", WHOAMI)],
    ["/mcp", message("tools/call", { ...WHOAMI, _meta }), mirrored],
  ];
  const send = async ([path, body, more]: (typeof routes)[number]) => {
    const headers = { authorization: `Bearer ${token}`, ...more };
    const response = await fetch(new URL(path, url), { method: body ? "POST" : "GET", body, headers });
    await response.body?.cancel();
    return response.status;
  };
  return [...new Set(await Promise.all(routes.map(send)))];
}

for (const algorithm of ["PS256", "ES256", "EdDSA"] as const) {
  test(`a token signed with ${algorithm} is taken`, async (t) => {
    const { issuer, url } = await start(t, algorithm);
    assert.deepEqual(await statuses(url, await issuer.token(url.href)), [200]);
  });
}

test("each kind of bad token is refused on every route", async (t) => {
  const { key, issuer, url } = await start(t, "RS256", { MCP_OAUTH_REQUIRED_SCOPES: "drills" });
  // The same key, as with two tenants of one service.
  const neighbour = await startIssuer(t, key);
  const good = await issuer.token(url.href);
  const brief = await issuer.token(url.href, "drills", "brief");
  const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${good.split(".")[1]}.`;

  assert.deepEqual(await statuses(url, good), [200]);
  assert.deepEqual(await statuses(url, await issuer.token(`${url.href}/other`)), [401]);
  assert.deepEqual(await statuses(url, await neighbour.token(url.href)), [401]);
  assert.deepEqual(await statuses(url, unsigned), [401]);
  assert.deepEqual(await statuses(url, await issuer.token(url.href, "expenses:read")), [403]);
  // Its one second, and the leeway for clocks.
  await sleep(7100);
  assert.deepEqual(await statuses(url, brief), [401]);
});
