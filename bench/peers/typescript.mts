// The benchmark's tools on the official TypeScript SDK, straight on node:http. The SDK makes a
// server for each request, so schemas are built once, outside the factory.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setImmediate } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

type Listed = { name: string; description: string; inputSchema: Record<string, unknown> };

const { BENCH_TOOLS, PORT } = process.env;
const listed: Listed[] = BENCH_TOOLS ? JSON.parse(readFileSync(BENCH_TOOLS, "utf8")) : [];
const fillers = listed.map((tool) => ({ ...tool, inputSchema: fromJsonSchema(tool.inputSchema) }));

const greeting = {
  description: "Generates a friendly greeting for a given name.",
  inputSchema: z.object({ name: z.string().min(1) }),
  outputSchema: z.object({ message: z.string() }),
};
const echo = {
  description: "Answers with the text that it was given.",
  inputSchema: z.object({ text: z.string() }),
  outputSchema: z.object({ text: z.string() }),
};

function structured(structuredContent: Record<string, string>) {
  const text = JSON.stringify(structuredContent);
  return { content: [{ type: "text" as const, text }], structuredContent };
}

function greet({ name }: { name: string }) {
  return structured({ message: `Hello, ${name}!` });
}

function build(): McpServer {
  const server = new McpServer({ name: "typescript", version: "0.0.0" });
  server.registerTool("greeter", greeting, greet);
  server.registerTool("echo", echo, ({ text }) => structured({ text }));
  server.registerTool("greetLater", greeting, async (input) => {
    await setImmediate();
    return greet(input);
  });
  server.registerTool("greetInSteps", greeting, async (input, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    for (const progress of [1, 2, 3]) {
      const params = { progressToken, progress, total: 3, message: "working" };
      await mcpReq.notify({ method: "notifications/progress", params });
      await setImmediate();
    }
    return greet(input);
  });
  for (const { name, description, inputSchema } of fillers) {
    server.registerTool(name, { description, inputSchema }, () => ({ content: [{ type: "text", text: "done" }] }));
  }
  return server;
}

if (process.argv.includes("stdio")) {
  serveStdio(build);
} else {
  createServer(toNodeHandler(createMcpHandler(build))).listen(Number(PORT), "127.0.0.1");
}
