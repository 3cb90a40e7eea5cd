// What passes between clients of both eras and mounted servers of both eras.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { until } from "../scripts/folder.ts";
import { serve, SHIPPED } from "../server.ts";
import { type Caller, configure, connectNew, connectOld, listen, textOf, untilListed } from "./rig.ts";
import { EVERYTHING, EVERYTHING_HTTP, FAST, FAST_HTTP, FILES, NOTE, type Tables } from "./rig.ts";

const DOCUMENT = "demo://resource/static/document/features.md";

// This tool runs only as a task, which fails `check`.
const exclude = ["name:simulate-research-query"];

const onStdio: Tables = {
  all: { command: EVERYTHING, exclude },
  fast: { command: FAST, env: ["PYTHONPYCACHEPREFIX"] },
  files: { command: FILES },
};

async function onHttp(t: TestContext): Promise<Tables> {
  const [all, fast] = await Promise.all([listen(t, EVERYTHING_HTTP), listen(t, FAST_HTTP)]);
  return { all: { url: all, exclude }, fast: { url: fast }, files: { command: FILES } };
}

function untilSeen({ seen }: Caller, pattern: RegExp): Promise<void> {
  return until(`${pattern} has come`, () => seen.some((message) => pattern.test(message)));
}

/** Cancels a call once it has reported progress. */
async function cancel(caller: Caller, tool: string, input: Record<string, unknown>) {
  const controller = new AbortController();
  let steps = 0;
  const refused = assert.rejects(caller.call(tool, input, { signal: controller.signal, onprogress: () => steps++ }));
  try {
    await until(`${tool} reports progress`, () => steps > 0);
  } finally {
    controller.abort();
  }
  await refused;
}

async function ask({ name, call }: Caller) {
  assert.equal(textOf(await call("fast_ask", { who: name })), `${name} is ${name}`);
  assert.match(textOf(await call("all_trigger-elicitation-request")), new RegExp(`Name: ${name}\\b`));
  assert.match(textOf(await call("all_trigger-sampling-request", { prompt: name })), new RegExp(`"${name}"`));
}

async function exercise(t: TestContext, callers: Caller[], note: string) {
  const each = async (title: string, check: (caller: Caller) => Promise<void>) => {
    for (const caller of callers) await t.test(`${caller.name} ${title}`, () => check(caller));
  };
  for (const caller of callers) {
    await untilListed(caller, "all_trigger-sampling-request", "fast_ask", "files_read_text_file");
  }

  await each("calls tools", async ({ call }) => {
    assert.equal(textOf(await call("files_read_text_file", { path: note })), NOTE);
    assert.equal(textOf(await call("all_echo", { message: NOTE })), `Echo: ${NOTE}`);
    assert.deepEqual((await call("fast_successor", { number: 1 })).structuredContent, { result: 2 });
    assert.equal((await call("fast_successor", { number: "one" })).isError, true);
  });

  await each("reads resources and templates", async ({ client }) => {
    assert.ok((await client.listResources()).resources.some(({ uri }) => uri === DOCUMENT));
    const { resourceTemplates } = await client.listResourceTemplates();
    assert.ok(resourceTemplates.some(({ uriTemplate }) => uriTemplate === "fast://notes/{title}"));
    const read = async (uri: string) => JSON.stringify(await client.readResource({ uri }));
    assert.match(await read(DOCUMENT), /Everything Server/);
    assert.match(await read("demo://resource/dynamic/text/7"), /Resource 7/);
    assert.match(await read("fast://notes/tea"), /A note on tea/);
  });

  await each("gets prompts and completions", async ({ client }) => {
    const prompt = await client.getPrompt({ name: "fast_review", arguments: { code: "this" } });
    assert.match(JSON.stringify(prompt), /Review this/);
    const { completion } = await client.complete({
      ref: { type: "ref/prompt", name: "all_completable-prompt" },
      argument: { name: "department", value: "Eng" },
    });
    assert.deepEqual(completion.values, ["Engineering"]);
  });

  await each("gets log messages", async (caller) => {
    await caller.call("fast_warn", { text: `careful, ${caller.name}` });
    await untilSeen(caller, new RegExp(`careful, ${caller.name}`));
  });

  // Alone first: on stdio, toolrack has to learn which tools of an older server ask.
  await each("answers questions", ask);

  if (callers.length > 1) {
    await t.test("questions never cross", async () => {
      const rounds = 5;
      for (const { seen } of callers) seen.length = 0;
      for (let round = 0; round < rounds; round++) await Promise.all(callers.map(ask));
      for (const caller of callers) {
        const questions = caller.seen.filter((message) => /elicitation\/create|sampling\/create/.test(message));
        assert.equal(questions.length, 3 * rounds);
        for (const other of callers.filter((it) => it !== caller)) {
          assert.ok(!questions.join().includes(other.name), `${caller.name} got a question for ${other.name}`);
        }
      }
    });
  }

  await t.test("a watched resource is reported", async () => {
    for (const caller of callers) await caller.watch(DOCUMENT);
    await callers[0].call("all_toggle-subscriber-updates");
    for (const caller of callers) await untilSeen(caller, /resources\/updated.*features\.md/);
  });

  // Last, since a cancellation keeps a child's questions and logs from other callers for a while.
  await each("gets progress and cancels", async (caller) => {
    const key = caller.name;
    await cancel(caller, "fast_hold", { key });
    await until("the server has cancelled", async () => textOf(await caller.call("fast_was_cancelled", { key })) === "true");
    await cancel(caller, "all_trigger-long-running-operation", { duration: 100, steps: 2000 });
  });
}

async function overHttp(t: TestContext, tables: Tables) {
  const { config, note } = configure(tables);
  const { url } = await serve(t, SHIPPED, { MCP_CONFIG: config });
  await exercise(t, [await connectOld(t, url, "Old-Ada"), await connectNew(t, url, "New-Bob")], note);

  await t.test("/invoke keeps every digit", async () => {
    const response = await fetch(new URL("/invoke/fast_successor", url), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: `{"number":${10n ** 30n}}`,
    });
    assert.match(await response.text(), new RegExp(`"result":\\s*${10n ** 30n + 1n}\\b`));
  });
  return config;
}

test("HTTP in, stdio out", async (t) => {
  await overHttp(t, onStdio);
});

test("HTTP in, HTTP out", async (t) => {
  const config = await overHttp(t, await onHttp(t));

  await t.test("check, list and call", async () => {
    const run = async (...args: string[]) => {
      const { stdout, stderr } = await promisify(execFile)(SHIPPED, [...args, "--config", config]);
      return stdout + stderr;
    };
    assert.match(await run("check"), /files_read_text_file/);
    assert.match(await run("list"), /all_echo/);
    assert.match(await run("call", "fast_successor", `{"number":${10n ** 30n}}`), new RegExp(`${10n ** 30n + 1n}`));
  });
});

for (const [title, mounts, connect, name] of [
  ["stdio in, stdio out", async () => onStdio, connectOld, "Old-Ada"],
  ["stdio in, HTTP out", onHttp, connectNew, "New-Bob"],
] as const) {
  test(title, async (t) => {
    const { config, note } = configure(await mounts(t));
    const env = { MCP_CONFIG: config, PYTHONPYCACHEPREFIX: process.env.PYTHONPYCACHEPREFIX ?? "" };
    await exercise(t, [await connect(t, { command: SHIPPED, args: ["stdio"], env, stderr: "ignore" }, name)], note);
  });
}
