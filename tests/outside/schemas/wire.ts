// Bare transports, which hand over each message exactly as the server sent it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { TestContext } from "node:test";
import { serve } from "../server.ts";

export type Receive = (message: any) => void;
export type Wire = {
  send(message: any): Promise<void>;
  /** Opens the stream on which a handshake client hears of changes. */
  listen(): Promise<void>;
  /** Asks the server to stop, and waits for its last words. */
  close(): Promise<void>;
};

export async function stdio(_: TestContext, program: string, _revision: string, receive: Receive): Promise<Wire> {
  const child = spawn(program, ["stdio"], { stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  createInterface(child.stdout).on("line", (line) => receive(JSON.parse(line)));
  return {
    send: async (message) => void child.stdin.write(`${JSON.stringify(message)}\n`),
    listen: async () => {},
    async close() {
      child.stdin.end();
      assert.deepEqual(await closed, [0, null]);
    },
  };
}

export async function http(t: TestContext, program: string, revision: string, receive: Receive): Promise<Wire> {
  const server = await serve(t, program);
  const common: Record<string, string> = { "mcp-protocol-version": revision };
  const streams: Promise<void>[] = [];

  async function readEvents(body: any): Promise<void> {
    for await (const line of createInterface(Readable.fromWeb(body))) {
      if (/^data: ?\S/.test(line)) receive(JSON.parse(line.slice("data:".length)));
    }
  }

  return {
    async send(message) {
      const { name, uri, _meta } = message.params ?? {};
      const mirrored = {
        "mcp-protocol-version": _meta?.["io.modelcontextprotocol/protocolVersion"],
        "mcp-method": message.method,
        "mcp-name": name ?? uri,
      };
      const response = await fetch(server.url, {
        method: "POST",
        headers: {
          accept: "application/json, text/event-stream",
          "content-type": "application/json",
          ...common,
          ...(mirrored["mcp-protocol-version"] && JSON.parse(JSON.stringify(mirrored))),
        },
        body: JSON.stringify(message),
      });
      const session = response.headers.get("mcp-session-id");
      if (session) common["mcp-session-id"] = session;
      if (response.status === 202) assert.equal(await response.text(), "");
      else if (response.headers.get("content-type")?.startsWith("application/json")) receive(await response.json());
      else streams.push(readEvents(response.body));
    },
    async listen() {
      const response = await fetch(server.url, { headers: { accept: "text/event-stream", ...common } });
      assert.equal(response.status, 200);
      streams.push(readEvents(response.body));
    },
    async close() {
      await server.stop();
      await Promise.all(streams);
    },
  };
}
