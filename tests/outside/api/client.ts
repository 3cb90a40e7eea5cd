// The official client, connected to a program that wraps an API.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { SHIPPED } from "../server.ts";

export type Arguments = Record<string, unknown>;

/** Connects to `place`: a URL, or the options of a program that is started on stdio. */
export async function connect(t: TestContext, place: URL | string[], command = SHIPPED) {
  const client = new Client({ name: "outside", version: "1.0.0" });
  const env = process.env as Record<string, string>;
  await client.connect(
    place instanceof URL
      ? new StreamableHTTPClientTransport(place)
      : new StdioClientTransport({ command, args: ["stdio", ...place], env, stderr: "ignore" }),
  );
  t.after(() => client.close());

  async function attempt(name: string, input: Arguments, shouldFail: boolean) {
    const result = await client.callTool({ name, arguments: input });
    const text = result.content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
    assert.equal(result.isError ?? false, shouldFail, `${name} ${JSON.stringify(input).slice(0, 600)}: ${text}`);
    return { text, structured: result.structuredContent as any };
  }
  return {
    tools: async () => (await client.listTools()).tools,
    /** The structured result, or else the text. */
    call: async (name: string, input: Arguments = {}) => {
      const { structured, text } = await attempt(name, input, false);
      return structured ?? text;
    },
    refusal: async (name: string, input: Arguments) => (await attempt(name, input, true)).text,
  };
}
