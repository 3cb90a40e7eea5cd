// The official TypeScript clients, 1.x and 2.x, over both transports.
import assert from "node:assert/strict";
import { describe, test, type TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { FIXTURES, serve, SHIPPED } from "../server.ts";

const INFO = { name: "outside", version: "1.0.0" };
const ANSWER = { action: "accept" as const, content: { username: "ada", email: "ada@example.com" } };

type Place = URL | { command: string; args: string[]; stderr: "ignore" };
type Connected = {
  /** The message of each form that the server showed. */
  asked: string[];
  call(name: string, input: Record<string, unknown>, onprogress?: (step: { progress: number }) => void): Promise<any>;
  listTools(): Promise<{ tools: { name: string }[] }>;
  close(): Promise<void>;
};

async function connectOld(place: Place): Promise<Connected> {
  const client = new OldClient(INFO, { capabilities: { elicitation: {} } });
  const asked: string[] = [];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    asked.push(params.message);
    return ANSWER;
  });
  await client.connect(place instanceof URL ? new OldHttp(place) : new OldStdio(place));
  return {
    asked,
    call: (name, input, onprogress) => client.callTool({ name, arguments: input }, undefined, { onprogress }),
    listTools: () => client.listTools(),
    close: () => client.close(),
  };
}

async function connectNew(place: Place, mode: "auto" | "legacy", revision: string): Promise<Connected> {
  const client = new Client(INFO, { capabilities: { elicitation: {} }, versionNegotiation: { mode } });
  const asked: string[] = [];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return ANSWER;
  });
  await client.connect(place instanceof URL ? new StreamableHTTPClientTransport(place) : new StdioClientTransport(place));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return {
    asked,
    call: (name, input, onprogress) => client.callTool({ name, arguments: input }, { onprogress }),
    listTools: () => client.listTools(),
    close: () => client.close(),
  };
}

const clients = {
  "1.x": connectOld,
  "2.x with a handshake": (place: Place) => connectNew(place, "legacy", "2025-11-25"),
  "2.x with discovery": (place: Place) => connectNew(place, "auto", "2026-07-28"),
};

const transports = {
  HTTP: async (t: TestContext, program: string): Promise<Place> => (await serve(t, program)).url,
  stdio: async (_: TestContext, command: string): Promise<Place> => ({ command, args: ["stdio"], stderr: "ignore" }),
};

for (const [transport, reach] of Object.entries(transports)) {
  describe(`over ${transport}`, () => {
    for (const [version, connectTo] of Object.entries(clients)) {
      const connect = async (t: TestContext, program: string) => {
        const client = await connectTo(await reach(t, program));
        t.after(client.close);
        return client;
      };

      test(`${version} lists the tools and calls one`, async (t) => {
        const client = await connect(t, SHIPPED);
        // After listing, the client checks each result against the tool's output schema.
        const { tools } = await client.listTools();
        assert.ok(tools.some(({ name }) => name === "reverseText"));
        const result = await client.call("greeter", { name: "Zoë" });
        assert.deepEqual(result.structuredContent, { message: "Hello, Zoë!" });
      });

      test(`${version} is told which argument is wrong`, async (t) => {
        const client = await connect(t, SHIPPED);
        await client.listTools();
        const result = await client.call("greeter", { name: "" });
        assert.equal(result.isError, true);
        assert.match(result.content[0].text, /name/);
      });

      test(`${version} follows progress`, async (t) => {
        const client = await connect(t, FIXTURES);
        const steps: number[] = [];
        const result = await client.call("test_tool_with_progress", {}, ({ progress }) => steps.push(progress));
        assert.deepEqual(steps, [0, 50, 100]);
        assert.ok(!result.isError);
      });

      test(`${version} answers a form`, async (t) => {
        const client = await connect(t, FIXTURES);
        const result = await client.call("test_elicitation", { message: "Who are you?" });
        assert.deepEqual(client.asked, ["Who are you?"]);
        assert.match(result.content[0].text, /ada@example\.com/);
      });
    }
  });
}
