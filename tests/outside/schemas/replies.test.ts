// Every method of every revision, on both transports, against the official schemas.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { test, type TestContext } from "node:test";
import { Ajv2020 } from "ajv/dist/2020.js";
import { FIXTURES, SHIPPED } from "../server.ts";
import { CheckingClient, MODERN } from "./client.ts";
import { http, stdio } from "./wire.ts";

const REVISIONS = readdirSync(`${process.env.SHARED}/mcp-schema`).map((file) => file.replace(".json", ""));
const ARGUMENTS: Record<string, object> = {
  test_sampling: { prompt: "The capital of France?" },
  test_elicitation: { message: "Who are you?" },
  json_schema_2020_12_tool: { email: "ada@example.com" },
  test_prompt_with_arguments: { arg1: "one", arg2: "two" },
  test_prompt_with_embedded_resource: { resourceUri: "test://anything" },
};

/** These fail on purpose, or because this client has no tasks. */
const FAILING = ["test_error_handling", "protocol_error_job", "failing_job", "test_tool_with_task", "wait_for_job"];

async function useEverything(client: CheckingClient): Promise<void> {
  const canElicit = client.capabilities.elicitation;
  const list = async (method: string) => (await client.request(method)).result;
  for (const { name } of (await list("tools/list")).tools) {
    // Its hand-written form has lists of choices, which older revisions lack.
    if (name === "test_elicitation_sep1330_enums" && client.revision < "2025-11-25") continue;
    const { result } = await client.request("tools/call", { name, arguments: ARGUMENTS[name] ?? {} });
    if (canElicit) assert.equal(!result || result.isError === true, FAILING.includes(name), JSON.stringify({ name, result }));
  }
  for (const { name } of (await list("prompts/list")).prompts) {
    const { result } = await client.request("prompts/get", { name, arguments: ARGUMENTS[name] });
    if (canElicit) assert.ok(result, name);
  }
  const uris = (await list("resources/list")).resources.map(({ uri }: any) => uri);
  for (const { uriTemplate } of (await list("resources/templates/list")).resourceTemplates) {
    uris.push(uriTemplate.replace("{id}", "7"));
  }
  for (const uri of uris) assert.ok((await client.request("resources/read", { uri })).result, uri);

  const ref = { type: "ref/prompt", name: "test_prompt_with_arguments" };
  await client.request("completion/complete", { ref, argument: { name: "arg1", value: "pa" } });
}

async function failEveryWay(client: CheckingClient): Promise<void> {
  const { revision } = client;
  const codeOf = async (method: string, params: object) => (await client.request(method, params)).error?.code;
  assert.equal(await codeOf("no/such/method", {}), -32601);
  assert.equal(await codeOf("tools/call", { name: "no_such_tool" }), -32602);
  assert.equal(await codeOf("prompts/get", { name: "test_prompt_with_arguments" }), -32602);
  assert.equal(await codeOf("resources/read", { uri: "test://nothing" }), revision === MODERN ? -32602 : -32002);
  if (revision !== MODERN) return;
  const future = { "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
  assert.equal(await codeOf("tools/list", { _meta: future }), -32022);
  const incapable = { "io.modelcontextprotocol/clientCapabilities": {} };
  assert.equal(await codeOf("tools/call", { name: "test_missing_capability", _meta: incapable }), -32021);
}

/** Asks for every kind of change. The result settles when the server ends the subscription. */
async function subscribe(client: CheckingClient): Promise<{ ended?: Promise<unknown> }> {
  const uri = "test://watched-resource";
  if (client.revision === MODERN) {
    const acknowledged = once(client.events, "notifications/subscriptions/acknowledged");
    const notifications = { toolsListChanged: true, resourceSubscriptions: [uri] };
    const ended = client.request("subscriptions/listen", { notifications });
    await acknowledged;
    return { ended };
  }
  await client.wire.listen();
  await client.request("ping");
  await client.request("logging/setLevel", { level: "debug" });
  await client.request("resources/unsubscribe", { uri });
  await client.request("resources/subscribe", { uri });
  return {};
}

assert.ok(REVISIONS.includes(MODERN));
for (const revision of REVISIONS) {
  for (const transport of [http, stdio]) {
    const connect = async (t: TestContext, program: string) => {
      const client = new CheckingClient(revision);
      client.wire = await transport(t, program, revision, client.receive);
      t.after(() => client.wire.close());
      await client.open();
      return client;
    };

    test(`${revision} over ${transport.name}: every method's reply fits the schema`, async (t) => {
      const client = await connect(t, FIXTURES);
      const { ended } = await subscribe(client);
      const changes = ["tools/list_changed", "resources/updated"].map((kind) => once(client.events, `notifications/${kind}`));
      await useEverything(client);
      await Promise.all(changes);
      await failEveryWay(client);
      await client.wire.close();
      await ended;

      const sent = ["notifications/progress", "notifications/message", "sampling/createMessage", "roots/list"];
      if (client.capabilities.elicitation) sent.push("elicitation/create");
      assert.deepEqual([...client.schema.methods, ...sent].filter((method) => !client.seen.has(method)), []);
    });

    test(`${revision} over ${transport.name}: the shipped catalog fits the schema`, async (t) => {
      const client = await connect(t, SHIPPED);
      const { tools } = (await client.request("tools/list")).result;
      assert.ok(tools.length >= 2);
      const ajv = new Ajv2020({ validateFormats: false });
      for (const { name, inputSchema, outputSchema = {} } of tools) {
        assert.ok(ajv.validateSchema(inputSchema) && ajv.validateSchema(outputSchema), `${name}: ${ajv.errorsText()}`);
      }
      const { result } = await client.request("tools/call", { name: "greeter", arguments: { name: "Ada" } });
      assert.deepEqual(JSON.parse(result.content[0].text), { message: "Hello, Ada!" });
      assert.ok((await client.request("resources/read", { uri: "server://info" })).result);
    });

    if (revision !== "2025-03-26") continue;
    test(`${revision} over ${transport.name}: a batch's reply fits the schema`, async (t) => {
      const client = await connect(t, SHIPPED);
      const batch = ["ping", "tools/list", "no/such/method"].map((method, id) => ({ jsonrpc: "2.0", id, method }));
      const [[replies]] = await Promise.all([once(client.events, "batch"), client.wire.send(batch)]);
      client.schema.check("JSONRPCBatchResponse", replies);
      assert.deepEqual(replies.map(({ id }: any) => id).sort(), [0, 1, 2]);
    });
  }
}
