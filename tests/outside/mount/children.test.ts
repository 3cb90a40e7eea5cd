// The life of a mounted child: one for all sessions, killed, stalled, and gone with toolrack.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { ended, isRunning, until } from "../scripts/folder.ts";
import { serve, SHIPPED } from "../server.ts";
import { configure, connectNew, connectOld, isListed, textOf, untilListed } from "./rig.ts";
import { EVERYTHING, FILES, NOTE } from "./rig.ts";

/** Notes its own id and toolrack's at each start, so that only those processes get signals. */
function noting(file: string, command: string[]): string[] {
  return ["sh", "-c", `echo $$ $PPID >>${file}; exec "$@"`, "sh", ...command];
}

async function start(t: TestContext) {
  const { config, note } = configure({
    all: { command: noting("all", EVERYTHING) },
    files: { command: noting("files", FILES) },
  });
  const server = await serve(t, SHIPPED, { MCP_CONFIG: config });
  const [ada, bob] = [await connectOld(t, server.url, "Ada"), await connectNew(t, server.url, "Bob")];
  await untilListed(ada, "all_echo", "files_read_text_file");
  const starts = (table: string) =>
    readFileSync(join(dirname(config), table), "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "));
  const children = (table: string) => starts(table).map(([pid]) => pid);
  return { ...server, ada, bob, note, children, pid: starts("all")[0][1] };
}

test("a killed or stalled child costs only its own tools", async (t) => {
  const { ada, bob, note, children } = await start(t);
  const signal = (name: NodeJS.Signals) => process.kill(Number(children("all").at(-1)), name);
  const echo = async (message: string) => textOf(await bob.call("all_echo", { message }));

  let [reads, loading] = [0, true];
  const load = Promise.allSettled(
    [ada, bob, ada, bob].map(async ({ call }) => {
      for (; loading; reads++) assert.equal(textOf(await call("files_read_text_file", { path: note })), NOTE);
    }),
  );
  const othersAnswer = () => {
    const goal = reads + 50;
    return until("the other mount has answered", () => reads >= goal);
  };

  await t.test("SIGSTOP: calls wait, and each gets its own answer after SIGCONT", async () => {
    signal("SIGSTOP");
    const messages = Array.from({ length: 20 }, (_, n) => `call ${n}`);
    const echoes = Promise.all(messages.map(echo));
    try {
      await othersAnswer();
      assert.ok(await isListed(ada, "all_echo"));
    } finally {
      signal("SIGCONT");
    }
    assert.deepEqual(
      await echoes,
      messages.map((message) => `Echo: ${message}`),
    );
    assert.equal(children("all").length, 1);
  });

  await t.test("SIGKILL: calls in flight fail, and the child comes back", async () => {
    const running = new Set<number>();
    const calls = [ada, bob, ada, bob].map(({ call }, n) =>
      call("all_trigger-long-running-operation", { duration: 100, steps: 2000 }, { onprogress: () => running.add(n) }),
    );
    await until("all calls are running", () => running.size === calls.length);
    signal("SIGKILL");
    for (const result of await Promise.all(calls)) assert.equal(result.isError, true);
    assert.ok(await isListed(ada, "all_echo"));
    await othersAnswer();
    await until("the child is back", async () => (await echo("back")) === "Echo: back");
    assert.deepEqual(children("all").map(isRunning), [false, true]);
  });

  loading = false;
  assert.deepEqual(
    (await load).filter(({ status }) => status === "rejected"),
    [],
  );
  assert.equal(children("files").length, 1);
});

test("1,000 sessions share one child, which ends with toolrack", async (t) => {
  const { url, stop, children } = await start(t);
  const post = async (message: object, session?: string | string[]) => {
    // Several times cheaper than fetch.
    const headers = {
      "Content-Type": "application/json",
      Accept: "application/json, text/event-stream",
      "MCP-Protocol-Version": "2025-11-25",
      ...(session && { "Mcp-Session-Id": session }),
    };
    const sent = request(url, { method: "POST", headers }).end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const text = await readText(response);
    assert.ok(response.statusCode === 200 || response.statusCode === 202, text);
    return { text, session: response.headers["mcp-session-id"] };
  };
  const hello = {
    protocolVersion: "2025-11-25",
    capabilities: { elicitation: {} },
    clientInfo: { name: "outside", version: "1.0.0" },
  };
  let opened = 0;
  const visitor = async () => {
    while (opened < 1000) {
      const message = `<${opened++}>`;
      const { session } = await post({ id: 1, method: "initialize", params: hello });
      await post({ method: "notifications/initialized" }, session);
      const params = { name: "all_echo", arguments: { message } };
      const { text } = await post({ id: 2, method: "tools/call", params }, session);
      assert.ok(text.includes(`Echo: ${message}`), text);
    }
  };
  await Promise.all(Array.from({ length: 8 }, visitor));

  for (const table of ["all", "files"]) assert.deepEqual(children(table).map(isRunning), [true]);
  await stop();
  await ended([...children("all"), ...children("files")]);
});

test("a stalled child ends when toolrack is killed", async (t) => {
  const { pid, children } = await start(t);
  // A stopped process cannot end by itself on seeing its input close.
  process.kill(Number(children("all")[0]), "SIGSTOP");
  process.kill(Number(pid), "SIGKILL");
  await ended([...children("all"), ...children("files")]);
});
