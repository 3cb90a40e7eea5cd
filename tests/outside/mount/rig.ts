// The servers to mount, a toolrack in front of them, and clients of both eras.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { Client, LOG_LEVEL_META_KEY, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { until } from "../scripts/folder.ts";

const HERE = import.meta.dirname;
const packaged = (name: string) => join(HERE, "../node_modules/@modelcontextprotocol", name, "dist/index.js");

export const FILES = [process.execPath, packaged("server-filesystem"), "notes"];
export const EVERYTHING = [process.execPath, packaged("server-everything")];
export const FAST = ["python3", join(HERE, "fast.py")];
export const EVERYTHING_HTTP = [...EVERYTHING.toSpliced(1, 0, "--import", join(HERE, "loopback.ts")), "streamableHttp"];
export const FAST_HTTP = [...FAST, "http"];
export const NOTE = "Zoë 李雷 🦀\r\n";

export type Tables = Record<string, Record<string, string | string[]>>;

/** Writes a config file beside the folder `notes`, which holds `note.txt`. */
export function configure(tables: Tables): { config: string; note: string } {
  const root = mkdtempSync(join(process.env.SCRATCH ?? tmpdir(), "mount-"));
  const [config, note] = [join(root, "toolrack.toml"), join(root, "notes/note.txt")];
  mkdirSync(join(root, "notes"));
  writeFileSync(note, NOTE);
  const lines = Object.entries(tables).flatMap(([name, keys]) => [
    `[mcp.${name}]`,
    ...Object.entries(keys).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ]);
  writeFileSync(config, lines.join("\n"));
  return { config, note };
}

/** Runs a server that prints its port, until the test ends. */
export async function listen(t: TestContext, [program, ...args]: string[]): Promise<string> {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  for await (const line of createInterface(child.stdout)) {
    const port = /^port (\d+)/.exec(line)?.[1];
    if (!port) continue;
    setImmediate(() => child.stdout.resume());
    return `http://127.0.0.1:${port}/mcp`;
  }
  throw new Error(`${args.join(" ")} stopped at start-up`);
}

export type Place = URL | { command: string; args: string[]; env: Record<string, string>; stderr: "ignore" };
type Options = { signal?: AbortSignal; onprogress?: () => void };
export type Result = { isError?: boolean; content: { text?: string }[]; structuredContent?: unknown };

export type Caller = {
  /** What the caller answers to every question. */
  name: string;
  client: Client | OldClient;
  /** Each form, sampling request and notification that has come, as JSON. */
  seen: string[];
  call(tool: string, input?: Record<string, unknown>, options?: Options): Promise<Result>;
  watch(uri: string): Promise<unknown>;
};

const INFO = { name: "outside", version: "1.0.0" };
const capabilities = { elicitation: {}, sampling: {} };

function answers(name: string) {
  const seen: string[] = [];
  const giving =
    <T>(answer: T) =>
    async (message: unknown) => {
      seen.push(JSON.stringify(message));
      return answer;
    };
  return {
    seen,
    form: giving({ action: "accept" as const, content: { name } }),
    sample: giving({ model: "none", role: "assistant" as const, content: { type: "text" as const, text: name } }),
    notice: giving(undefined),
  };
}

export async function connectOld(t: TestContext, place: Place, name: string): Promise<Caller> {
  const client = new OldClient(INFO, { capabilities });
  const { seen, form, sample, notice } = answers(name);
  client.setRequestHandler(ElicitRequestSchema, form);
  client.setRequestHandler(CreateMessageRequestSchema, sample);
  client.fallbackNotificationHandler = notice;
  t.after(() => client.close());
  await client.connect(place instanceof URL ? new OldHttp(place) : new OldStdio(place));
  await client.setLoggingLevel("info");
  return {
    name,
    client,
    seen,
    call: (name, input = {}, options) =>
      client.callTool({ name, arguments: input }, undefined, options) as Promise<Result>,
    watch: (uri) => client.subscribeResource({ uri }),
  };
}

export async function connectNew(t: TestContext, place: Place, name: string): Promise<Caller> {
  const client = new Client(INFO, { capabilities, versionNegotiation: { mode: "auto" } });
  const { seen, form, sample, notice } = answers(name);
  client.setRequestHandler("elicitation/create", form);
  client.setRequestHandler("sampling/createMessage", sample);
  client.fallbackNotificationHandler = notice;
  t.after(() => client.close());
  await client.connect(place instanceof URL ? new StreamableHTTPClientTransport(place) : new StdioClientTransport(place));
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  const _meta = { [LOG_LEVEL_META_KEY]: "info" };
  return {
    name,
    client,
    seen,
    call: (name, input = {}, options) => client.callTool({ name, arguments: input, _meta }, options) as Promise<Result>,
    watch: (uri) => client.listen({ resourceSubscriptions: [uri] }),
  };
}

export function textOf(result: Result): string {
  return result.content.map(({ text }) => text).join("\n");
}

export async function isListed({ client }: Caller, ...tools: string[]): Promise<boolean> {
  const listed = await (client instanceof Client
    ? client.listTools(undefined, { cacheMode: "refresh" })
    : client.listTools());
  return tools.every((tool) => listed.tools.some(({ name }) => name === tool));
}

/** Start-up does not wait for mounted servers. */
export function untilListed(caller: Caller, ...tools: string[]): Promise<void> {
  return until(`the list has ${tools.join(" and ")}`, () => isListed(caller, ...tools));
}
