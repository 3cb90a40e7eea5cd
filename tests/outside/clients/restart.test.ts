// A client that shook hands with one process goes on with the next, without noticing.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { FIXTURES, serve, SHIPPED } from "../server.ts";

const INFO = { name: "outside", version: "1.0.0" };

/** Connects, and waits until the client's notification stream is open. */
async function connect(t: TestContext, client: Client, url: URL): Promise<void> {
  const listening = Promise.withResolvers<void>();
  const watchedFetch: typeof fetch = async (input, init) => {
    const response = await fetch(input, init);
    if (init?.method === "GET" && response.ok) listening.resolve();
    return response;
  };
  await client.connect(new StreamableHTTPClientTransport(url, { fetch: watchedFetch }));
  t.after(() => client.close());
  await listening.promise;
}

test("a 1.x client can still be asked a question after a restart", async (t) => {
  const client = new Client(INFO, { capabilities: { elicitation: {} } });
  const content = { username: "ada", email: "ada@example.com" };
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content }));
  const first = await serve(t, FIXTURES);
  await connect(t, client, first.url);

  await first.stop();
  await serve(t, FIXTURES, { MCP_HTTP_PORT: first.url.port });

  const result: any = await client.callTool({ name: "test_elicitation", arguments: { message: "Who?" } });
  assert.match(result.content[0].text, /ada@example\.com/);
});

test("a 1.x client hears of a tool that came with a restart, and calls it", async (t) => {
  const client = new Client(INFO);
  const changed = Promise.withResolvers<void>();
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => changed.resolve());
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  const first = await serve(t, SHIPPED, { MCP_TOOLS: "greeter" });
  await connect(t, client, first.url);
  assert.deepEqual(await names(), ["greeter"]);

  await first.stop();
  await serve(t, SHIPPED, { MCP_TOOLS: "greeter,reverseText", MCP_HTTP_PORT: first.url.port });

  await changed.promise;
  assert.deepEqual(await names(), ["greeter", "reverseText"]);
  const result = await client.callTool({ name: "reverseText", arguments: { text: "abc" } });
  assert.deepEqual(result.structuredContent, { reversedText: "cba" });
});
