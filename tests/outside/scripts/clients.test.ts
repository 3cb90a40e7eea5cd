// Scripts as tools, through the official TypeScript clients, 1.x and 2.x, over both transports.
import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { serve, SHIPPED } from "../server.ts";
import { ended, type Folder, isRunning, LANGUAGES, makeFolder, save, started, until } from "./folder.ts";

const INFO = { name: "outside", version: "1.0.0" };

type Place = URL | { command: string; args: string[]; env: Record<string, string>; stderr: "ignore" };
type Result = { isError?: boolean; content: { text: string }[]; structuredContent?: unknown };
type Connected = {
  call(name: string, input: Record<string, unknown>, signal?: AbortSignal): Promise<Result>;
  names(): Promise<string[]>;
  close(): Promise<void>;
};

function onChange(changed: () => void) {
  return { tools: { autoRefresh: false, debounceMs: 0, onChanged: changed } };
}

function newTransport(place: Place) {
  return place instanceof URL ? new StreamableHTTPClientTransport(place) : new StdioClientTransport(place);
}

async function connectOld(place: Place, changed: () => void): Promise<Connected> {
  const client = new OldClient(INFO, { listChanged: onChange(changed) });
  await client.connect(place instanceof URL ? new OldHttp(place) : new OldStdio(place));
  return {
    call: (name, input, signal) => client.callTool({ name, arguments: input }, undefined, { signal }) as Promise<Result>,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    close: () => client.close(),
  };
}

function connectNew(mode: "auto" | "legacy", revision: string) {
  return async (place: Place, changed: () => void): Promise<Connected> => {
    const client = new Client(INFO, { versionNegotiation: { mode }, listChanged: onChange(changed) });
    await client.connect(newTransport(place));
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    return {
      call: (name, input, signal) => client.callTool({ name, arguments: input }, { signal }) as Promise<Result>,
      names: async () => (await client.listTools()).tools.map(({ name }) => name),
      close: () => client.close(),
    };
  };
}

const clients = {
  "1.x": connectOld,
  "2.x with a handshake": connectNew("legacy", "2025-11-25"),
  "2.x with discovery": connectNew("auto", "2026-07-28"),
};

function settings({ scripts }: Folder) {
  return { MCP_SCRIPTS: scripts, MCP_JOB_WAIT_MS: "100" };
}

const transports = {
  HTTP: async (t: TestContext, folder: Folder): Promise<Place> => (await serve(t, SHIPPED, settings(folder))).url,
  stdio: async (_: TestContext, folder: Folder): Promise<Place> => ({
    command: SHIPPED,
    args: ["stdio"],
    env: settings(folder),
    stderr: "ignore",
  }),
};

function textOf(result: Result): string {
  return result.content.map(({ text }) => text).join("\n");
}

function jobOf(result: Result): string | undefined {
  return /wait_for_job.*?job\W+([\w-]{16,})/s.exec(textOf(result))?.[1];
}

for (const [transport, reach] of Object.entries(transports)) {
  for (const [version, connect] of Object.entries(clients)) {
    test(`${version} over ${transport}`, async (t) => {
      const folder = makeFolder(t);
      let changes = 0;
      const client = await connect(await reach(t, folder), () => changes++);
      t.after(client.close);
      // After listing, the client checks each result against the tool's output schema.
      assert.ok((await client.names()).includes("wait_for_job"));

      await t.test("runs what `new` writes, also with a BOM and CRLF", async () => {
        for (const language of Object.keys(LANGUAGES)) {
          for (const name of [`new_${language}`, `windows_${language}`]) {
            const result = await client.call(name, { text: "hello" });
            if (language === "sh") assert.equal(textOf(result).trim(), "HELLO", name);
            else assert.deepEqual(result.structuredContent, { text: "HELLO" }, name);
          }
        }
      });

      await t.test("passes hostile values as they are", async () => {
        const trace = join(folder.root, "trace");
        const touch = `touch "${trace}"`;
        const code = [`$(${touch})`, `\`${touch}\``, `"; ${touch}; "`, `'; ${touch}; '`];
        const awkward = ["", "-n", "*", "$HOME %s {text} \\n", " a\r\n\tb\n", "Zoë 李雷 🦀\u2028\uFEFF"];
        for (const text of [...code, ...awkward]) {
          assert.equal(textOf(await client.call("echo_sh", { text })), `<${text}>`);
        }
        const text = [...code, ...awkward, "\0"].join("");
        for (const name of ["echo_python", "echo_node"]) {
          assert.deepEqual((await client.call(name, { text })).structuredContent, { text });
        }
        assert.ok(!existsSync(trace));
      });

      await t.test("is refused a value that its variable cannot hold", async () => {
        for (const text of ["a\0b", "x".repeat(100_001)]) {
          const result = await client.call("echo_sh", { text });
          assert.equal(result.isError, true);
          assert.match(textOf(result), /text/);
        }
      });

      await t.test("sees both streams of a failure", async () => {
        const result = await client.call("fails", { text: "" });
        assert.equal(result.isError, true);
        for (const part of [/\b3\b/, /disk full/, /half done/]) assert.match(textOf(result), part);
      });

      await t.test("cancels scripts that ignore signals", async () => {
        const cancel = async (language: string) => {
          const text = join(folder.root, `${language}.pids`);
          const controller = new AbortController();
          const refused = assert.rejects(client.call(`stubborn_${language}`, { text }, controller.signal));
          const pids = await started(text);
          assert.ok(pids.every(isRunning));
          controller.abort();
          await refused;
          await ended(pids);
        };
        await Promise.all(Object.keys(LANGUAGES).map(cancel));
      });

      await t.test("sees a script that ignores signals time out", async () => {
        const text = join(folder.root, "late.pids");
        const result = await client.call("late", { text });
        assert.equal(result.isError, true);
        assert.match(textOf(result), /time|stopped/i);
        await ended(await started(text));
      });

      await t.test("waits for a job", async () => {
        const text = join(folder.root, "gate");
        let result = await client.call("gated", { text });
        const job = jobOf(result);
        assert.ok(job, textOf(result));
        assert.equal(jobOf(await client.call("wait_for_job", { job })), job);
        writeFileSync(text, "");
        await until("the job is done", async () => !jobOf((result = await client.call("wait_for_job", { job }))));
        assert.deepEqual(result.structuredContent, { rows: 3 });
      });

      await t.test("cancels a job", async () => {
        const text = join(folder.root, "job.pids");
        const job = jobOf(await client.call("stubborn_job", { text }));
        const pids = await started(text);
        assert.ok(pids.every(isRunning));
        await client.call("wait_for_job", { job, cancel: true });
        await ended(pids);
      });

      await t.test("is told of a save and of a removal", async () => {
        const toldOf = async (change: () => void, listed: boolean) => {
          const before = changes;
          change();
          await until("the client is told", () => changes > before);
          assert.equal((await client.names()).includes("fresh"), listed);
        };
        await toldOf(() => save(folder, "fresh.sh", "printf one"), true);
        assert.equal(textOf(await client.call("fresh", { text: "" })), "one");
        await toldOf(() => rmSync(join(folder.scripts, "fresh.sh")), false);
      });
    });
  }

  test(`2.x with the tasks extension over ${transport}`, async (t) => {
    const folder = makeFolder(t);
    const tasks = new TasksClientExtension();
    const client = new Client(INFO, { versionNegotiation: { mode: "auto" }, extensions: [tasks] });
    await client.connect(newTransport(await reach(t, folder)));
    t.after(() => client.close());
    const begin = async (name: string, text: string) => {
      const outcome = await tasks.callTool({ name, arguments: { text } });
      assert.ok(outcome.kind === "task");
      return outcome.task.taskId;
    };

    await t.test("follows a task", async () => {
      const gate = join(folder.root, "gate");
      const id = await begin("gated", gate);
      assert.equal((await tasks.get(id)).status, "working");
      writeFileSync(gate, "");
      const task = await tasks.waitFor(id, { pollIntervalMs: 10 });
      assert.ok(task.status === "completed");
      assert.deepEqual(task.result.structuredContent, { rows: 3 });
    });

    await t.test("cancels a task", async () => {
      const file = join(folder.root, "task.pids");
      const id = await begin("stubborn_job", file);
      const pids = await started(file);
      await tasks.cancel(id);
      assert.equal((await tasks.waitFor(id, { pollIntervalMs: 10 })).status, "cancelled");
      await ended(pids);
    });
  });
}

test("a script that floods stderr times out", async (t) => {
  const folder = makeFolder(t);
  save(folder, "flood.sh", "yes >&2", "timeout = 1");
  const client = await connectOld(await transports.HTTP(t, folder), () => {});
  t.after(client.close);
  assert.equal((await client.call("flood", { text: "" })).isError, true);
});
