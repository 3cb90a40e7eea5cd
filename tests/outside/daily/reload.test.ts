// `cargo dev` in a copy of the tree ($TREE), with an official client of each era connected and
// calling from start to end. The tests run in order and share that one session.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as modern from "@modelcontextprotocol/client";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { listeningUrl } from "./listening.ts";

process.chdir(process.env.TREE ?? assert.fail("TREE is not set"));
const dev = spawn("cargo", ["dev", "--port", "0"], { env: { ...process.env, RUST_LOG: "warn" } });
let log = "";
dev.stderr.on("data", (chunk) => (log += chunk));
after(() => dev.kill());
const url = await listeningUrl(dev);

async function until(what: string, holds: () => boolean | Promise<boolean>) {
  for (const deadline = Date.now() + 120_000; !(await holds()); await sleep(20)) {
    assert.ok(Date.now() < deadline && dev.exitCode === null, `never saw ${what}:\n${log}`);
  }
}

/** Does `change`, then waits for `dev` to print `expected`. */
async function printing(expected: string, change: () => void) {
  const from = log.length;
  change();
  await until(expected, () => log.includes(expected, from));
}

const invoke = (tool: string, input = {}) => fetch(`${url}/invoke/${tool}`, { method: "POST", body: JSON.stringify(input) });

// Each menu is only ever what its client fetched on being told of a change.
const menus: string[][] = [[], []];
const following = (era: number) => ({
  tools: { debounceMs: 0, onChanged: (_: unknown, tools: { name: string }[] | null) => (menus[era] = (tools ?? []).map((tool) => tool.name)) },
});
const info = { name: "reload-test", version: "1" };
const older = new HandshakeClient(info, { capabilities: { elicitation: {} }, listChanged: following(0) });
const newer = new modern.Client(info, { capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: "2026-07-28" } }, listChanged: following(1) });
await older.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
await newer.connect(new modern.StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
const bothSee = (tool: string, present = true) =>
  until(`${tool} in both menus: ${present}`, () => menus.every((menu) => menu.includes(tool) === present));

const failures: unknown[] = [];
let answers = 0;
let calling = true;
const greeting = { name: "greeter", arguments: { name: "Ada" } };
const callers = [
  async () => (await older.callTool(greeting)).structuredContent,
  async () => (await newer.callTool(greeting)).structuredContent,
  async () => (await invoke("greeter", greeting.arguments)).json(),
].map(async (call) => {
  for (; calling; await sleep(40)) {
    try {
      assert.deepEqual(await call(), { message: "Hello, Ada!" });
      answers++;
    } catch (error) {
      failures.push(error);
    }
  }
});
after(async () => {
  calling = false;
  await Promise.all([older.close(), newer.close()]);
});

const FILE = "src/tools/probe.rs";
/** A tool that says which build and process it is in, after waiting for a file if given one. */
const probe = (version: string, name = "probe") => `
use toolrack::prelude::*;
/// Says which build answers.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input { #[garde(skip)] wait_for: Option<String>, #[garde(skip)] ask: Option<bool> }
struct Probe;
register!(Probe);
impl Tool for Probe {
    const NAME: Option<&str> = Some("${name}");
    type Input = Input;
    type Output = String;
    async fn ask(input: &mut Input, questions: &Questions) -> Result<()> {
        input.ask.map_or(Ok(()), |_| questions.confirm("sure", "Sure?"))
    }
    async fn call(input: Input, _: &Context) -> Result<String> {
        if let Some(file) = input.wait_for {
            std::fs::write("waiting.txt", "")?;
            while !std::fs::exists(&file)? { tokio::time::sleep(std::time::Duration::from_millis(20)).await }
        }
        Ok(format!("${version} {}", std::process::id()))
    }
}`;
async function ask(input = {}) {
  const { content } = await (await invoke("probe", input)).json();
  const [version, pid] = content?.[0].text.split(" ") ?? [];
  return { version, pid: Number(pid) };
}
const isRunning = (pid: number | string) => {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
};

test("a file from `toolrack new` is served, and clients of both eras are told", async () => {
  execFileSync(process.env.TOOLRACK!, ["new", "shout"], { stdio: "ignore" });
  await bothSee("shout");
  for (const client of [older, newer]) {
    assert.ok(!(await client.callTool({ name: "shout", arguments: { text: "hi" } })).isError);
  }
});

test("a broken build shows the compiler's message and the last good server answers", async () => {
  await printing("still serving", () => writeFileSync(FILE, probe("one").replace("Ok(format", "Okay(format")));
  assert.match(log, /cannot find .*`Okay`/);
  assert.equal((await invoke("shout", { text: "hi" })).status, 200);
});

test("once mended, the tool appears on the same connections", async () => {
  writeFileSync(FILE, probe("one"));
  await bothSee("probe");
  assert.equal((await ask()).version, "one");
});

test("a tool in a subfolder is served whatever its file is called, and dev says who came and went", async () => {
  mkdirSync("src/tools/more");
  await printing("; added deep", () => writeFileSync("src/tools/more/my tool.rs", probe("one", "deep")));
  await printing("; removed deep", () => rmSync("src/tools/more", { recursive: true }));
});

test("a build that cannot start leaves the last good server in place", async () => {
  await printing("still serving", () => writeFileSync(FILE, probe("twin", "greeter")));
  assert.equal((await ask()).version, "one");
});

test("calls in flight finish across a swap, also those that have asked the user something", async () => {
  let questions = 0;
  const answerLate = async () => {
    questions++;
    await until("the swap", () => existsSync("go.txt"));
    return { action: "accept" as const, content: { confirm: true } };
  };
  older.setRequestHandler(ElicitRequestSchema, answerLate);
  newer.setRequestHandler("elicitation/create", answerLate);
  const asking = [older, newer].map((client) => client.callTool({ name: "probe", arguments: { ask: true } }));
  const slow = ask({ wait_for: "go.txt" });
  await until("the calls begin", () => existsSync("waiting.txt") && questions === 2);
  // As editors save: another file, renamed over the old one.
  writeFileSync("src/tools/.probe.tmp", probe("two"));
  renameSync("src/tools/.probe.tmp", FILE);
  await until("the new build", async () => (await ask()).version === "two");
  writeFileSync("go.txt", "");
  const { version, pid } = await slow;
  assert.equal(version, "one");
  // A handshake call waits in its server; a 2026-07-28 call comes back with signed state.
  const finishedBy = (await Promise.all(asking)).map((result: any) => result.content[0].text.split(" ")[0]);
  assert.deepEqual(finishedBy, ["one", "two"]);
  await until("the old server go", () => !isRunning(pid));
});

test("a deleted tool is gone from both menus", async () => {
  rmSync("src/tools/shout.rs");
  await bothSee("shout", false);
});

test("files written outside the sources start no build", async () => {
  await sleep(500);
  const from = log.length;
  for (const file of ["notes.txt", "notes.rs", "docs/notes.md"]) writeFileSync(file, "");
  await sleep(1000);
  assert.equal(log.slice(from), "");
});

test("no call failed in all that time", async () => {
  calling = false;
  await Promise.all(callers);
  assert.deepEqual(failures, []);
  assert.ok(answers > 100);
  console.log(`${answers} calls`);
});

test("a server that dies is started again, and the clients' streams follow", async () => {
  const { pid } = await ask();
  menus.fill([]);
  process.kill(pid, "SIGKILL");
  await bothSee("probe");
  assert.notEqual((await ask()).pid, pid);
});

test("Ctrl-C during a build leaves no process behind", async () => {
  const children = (pid: string): string[] => {
    try {
      const direct = execFileSync("pgrep", ["-P", pid], { encoding: "utf8" }).trim().split("\n");
      return [...direct, ...direct.flatMap(children)];
    } catch {
      return [];
    }
  };
  writeFileSync(FILE, probe("three"));
  let family: string[] = [];
  await until("a server, cargo and rustc", () => (family = children(String(dev.pid))).length >= 3);
  dev.kill("SIGINT");
  assert.deepEqual(await once(dev, "exit"), [0, null]);
  await sleep(200);
  assert.deepEqual(family.filter(isRunning), []);
  await assert.rejects(fetch(`${url}/health`));
});
