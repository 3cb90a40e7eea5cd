// The official client, connected to a program that wraps an API.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { SHIPPED } from "../server.ts";

export type Arguments = Record<string, unknown>;
export type Api = Awaited<ReturnType<typeof connect>>;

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
    const texts = result.content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    assert.equal(result.isError ?? false, shouldFail, `${name}: ${texts.join("\n")}\ngiven ${JSON.stringify(input).slice(0, 600)}`);
    return { texts, structured: result.structuredContent as any };
  }
  return {
    tools: async () => (await client.listTools()).tools,
    /** The operations, each with its whole schema where the listed one is shortened. */
    operations: async () => {
      const tools = (await client.listTools()).tools.filter(({ name }) => name !== "describe_operation");
      for (const tool of tools.filter(({ description }) => description?.includes("describe_operation"))) {
        // The text half keeps a huge `maximum` a number.
        const whole = JSON.parse((await attempt("describe_operation", { name: tool.name }, false)).texts[0]);
        Object.assign(tool, { description: whole.description, inputSchema: whole.input_schema });
      }
      return tools;
    },
    /** The structured result, or else the JSON of the only text, or else the text. */
    call: async (name: string, input: Arguments = {}) => {
      const { structured, texts } = await attempt(name, input, false);
      return structured ?? parsed(texts.join("\n"));
    },
    /** The result as it came. */
    result: (name: string, input: Arguments = {}) => attempt(name, input, false),
    refusal: async (name: string, input: Arguments) => (await attempt(name, input, true)).texts.join("\n"),
  };
}

function parsed(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
