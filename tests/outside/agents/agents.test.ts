// What each agent's model is sent. Where an agent cuts or doubles, the test pins that down, so that
// a new version shows up here and docs/clients.md can follow.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test, type TestContext } from "node:test";

import { FIXTURES, SHIPPED } from "../server.ts";
import { type Conversation, converse, copies, losses, menuOf, talk, textOf } from "./conversation.ts";
import { Desk, TOKEN, type Transport } from "./desk.ts";
import { type Call, listen, RESPONSES } from "./model.ts";
import {
  type Agent,
  CLAUDE_CODE,
  CODEX,
  codex,
  CODEX_WITH_OWN_MODEL,
  GEMINI,
  GEMINI_PROGRAM,
  gemini,
  INSPECTOR,
  OPENCODE,
  PATIENT,
  remedy,
  trustInCodex,
} from "./programs.ts";

const INSTRUCTIONS = "Greet the lighthouse keeper first.";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
/** 20,000 characters with their line ends. No two rows are alike, so a cut or a copy can be counted. */
const ROWS = Array.from({ length: 500 }, (_, index) => `row ${index} `.padEnd(38, "x") + "|");

const BUILT_IN = [SHIPPED, "--allow-write", "--instructions", INSTRUCTIONS];
const QDRANT = [SHIPPED, "--openapi", `${process.env.SHARED}/openapi/qdrant.json`, "--allow-writes", "--menu", "all"];

const GREET: Call = { tool: "greeter", args: { name: "Ada" } };
const READ_ROWS: Call = { tool: "read_text_file", args: { path: "rows.txt" } };
const READ_IMAGE: Call = { tool: "read_text_file", args: { path: "pixel.png" } };
const FAIL: Call = { tool: "calculate", args: { expression: "1/0" } };
const WRITE: Call = { tool: "write_text_file", args: { path: "note.txt", content: "written" } };
const ASK: Call = { tool: "test_input_required_result_elicitation", args: {} };
const FETCH_ROWS: Call = { tool: "list_rows", args: {} };

/** Codex keeps the structure and descriptions of a schema, and drops these. */
const DROPPED_BY_CODEX = /\/(minimum|maximum|(min|max)(Length|Items)|pattern|format|default|x-mcp-header)$/;

type Case = {
  agent: Agent;
  builtIn: Transport;
  fixtures: Transport;
  /** Flags for `install` in the second run. */
  installFlags?: string[];
  question: RegExp;
};

const DECLINED = /The user did not agree/;
const CANNOT_ASK = /a question that this client cannot answer/;

const CASES: Case[] = [
  { agent: OPENCODE, builtIn: "stdio", fixtures: "token", installFlags: ["--global"], question: CANNOT_ASK },
  { agent: GEMINI, builtIn: "token", fixtures: "stdio", installFlags: ["--global"], question: CANNOT_ASK },
  { agent: CLAUDE_CODE, builtIn: "stdio", fixtures: "token", question: DECLINED },
  { agent: CODEX, builtIn: "token", fixtures: "stdio", question: DECLINED },
];

function deskWithFiles(t: TestContext): Desk {
  const desk = new Desk(t);
  desk.append("rows.txt", ROWS.map((row) => `${row}\n`).join(""));
  desk.append("pixel.png", Buffer.from(PIXEL, "base64"));
  return desk;
}

/** The server options that wrap an API whose one operation gives the rows as JSON. */
async function rowsApi(desk: Desk): Promise<string[]> {
  const url = await listen(desk.t, (_, response) => {
    response.setHeader("content-type", "application/json").end(JSON.stringify({ rows: ROWS }));
  });
  const get = { operationId: "list_rows", summary: "Lists the rows.", responses: { 200: { description: "The rows." } } };
  const description = { openapi: "3.1.0", info: { title: "Rows", version: "1" }, paths: { "/rows": { get } } };
  desk.append("rows-api.json", JSON.stringify(description));
  return ["--openapi", "rows-api.json", "--base-url", url];
}

/** For each number of copies, how many rows the model got that many times. */
function rowCopies(request: unknown): Record<number, number> {
  const text = textOf(request);
  const tally: Record<number, number> = {};
  for (const count of ROWS.map((row) => copies(row, text))) tally[count] = (tally[count] ?? 0) + 1;
  return tally;
}

function assertRowsArrive(agent: Agent, { last }: Conversation): void {
  const tally = rowCopies(last);
  if (agent !== CODEX) return assert.deepEqual(tally, { 1: ROWS.length });
  // Codex keeps about 12,000 characters for another maker's model, and drops the middle.
  assert.deepEqual(Object.keys(tally), ["0", "1"]);
  assert.ok(tally[1] > 270 && tally[1] <= 300, `${tally[1]} rows arrived`);
  assert.deepEqual([ROWS[0], ROWS[250], ROWS[499]].map((row) => copies(row, last)), [1, 0, 1]);
}

function assertMenuArrives(agent: Agent, { menu, offers }: Conversation, except?: string): void {
  assert.deepEqual([...offers.keys()].sort(), menu.map((tool) => tool.name).sort());
  const lost = menu.flatMap(({ name, description, inputSchema }) => {
    const offer = offers.get(name)!;
    assert.ok(offer.description.includes(description), `the description of ${name}`);
    return name === except ? [] : losses(inputSchema, offer.schema, name);
  });
  assert.deepEqual(agent === CODEX ? lost.filter((path) => !DROPPED_BY_CODEX.test(path)) : lost, []);
}

async function rpc(url: string, method: string, params: object = {}): Promise<any> {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
  return (await response.json()).result;
}

/** A call as OpenAI's own models make it in Codex. */
function byScript({ tool, args }: Call): Call {
  return { tool: "exec", args: { script: `text(await tools.mcp__toolrack__${tool}(${JSON.stringify(args)}));` } };
}

describe("agents", { concurrency: 2 }, () => {
  test("Qdrant's API, with every operation listed", async (t) => {
    // A debug build is slow to load this description, so the agents share one server.
    const url = `http://localhost:${await new Desk(t).serve(QDRANT)}/mcp`;
    const { tools } = await rpc(url, "tools/list");
    const clientInfo = { name: "test", version: "1" };
    const { instructions } = await rpc(url, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    // The tools' own descriptions say "Qdrant" too, so the word alone would prove nothing.
    const naming = /^.*Qdrant/m.exec(instructions)?.[0];
    assert.ok(naming, instructions);

    const agents = { codex: CODEX, "codex with OpenAI's own model": CODEX_WITH_OWN_MODEL, "claude-code": CLAUDE_CODE };
    for (const [name, agent] of Object.entries(agents)) {
      await t.test(name, async (t) => {
        const desk = new Desk(t);
        const seen = await talk(desk, agent, await desk.output(SHIPPED, ["install", agent.client, "--url", url]), tools);
        assert.equal(copies(naming, seen.first), 1);
        if (agent !== CODEX_WITH_OWN_MODEL) assertMenuArrives(agent, seen);
      });
    }
  });

  for (const { agent, builtIn, fixtures, installFlags, question } of CASES) {
    test(`${agent.client} by ${builtIn}: the built-in tools`, async (t) => {
      const desk = deskWithFiles(t);
      const calls = [GREET, READ_ROWS, READ_IMAGE, FAIL, WRITE];
      const seen = await converse(desk, agent, { transport: builtIn, server: BUILT_IN, calls });
      await t.test("every tool, with its schema", () => assertMenuArrives(agent, seen));
      await t.test("the instructions", () => assert.equal(copies(INSTRUCTIONS, seen.first), 1));
      await t.test("a structured result, once", () => assert.equal(copies("Hello, Ada!", seen.last), 1));
      await t.test("20,000 characters of text", () => assertRowsArrive(agent, seen));
      await t.test("an image, once and as an image", () => {
        assert.equal(copies(PIXEL, seen.last), 1);
        assert.match(JSON.stringify(seen.last), /"(data|url|image_url)":"(data:image\/png;base64,)?iVBOR/);
      });
      await t.test("an error, once", () => assert.equal(copies("Division by zero has no value.", seen.last), 1));
      await t.test("a write", () => assert.equal(readFileSync(join(desk.project, "note.txt"), "utf8"), "written"));
      await t.test("no token", () => assert.equal(copies(TOKEN, seen.last), 0));
    });

    test(`${agent.client} by ${fixtures}: an author's tools`, async (t) => {
      const seen = await converse(new Desk(t), agent, { transport: fixtures, server: [FIXTURES], installFlags, calls: [ASK] });
      // Codex and Claude Code drop the conditions at the root of this schema, which is written by hand.
      const except = agent === CODEX || agent === CLAUDE_CODE ? "json_schema_2020_12_tool" : undefined;
      await t.test("every tool, with its schema", () => assertMenuArrives(agent, seen, except));
      await t.test("a question with nobody to answer fails clearly", () => assert.match(seen.results[0], question));
    });

    test(`${agent.client} by url: 20,000 characters of JSON from a wrapped API`, async (t) => {
      const desk = new Desk(t);
      const server = [SHIPPED, ...(await rowsApi(desk))];
      assertRowsArrive(agent, await converse(desk, agent, { transport: "url", server, calls: [FETCH_ROWS] }));
    });
  }

  test("codex by url: --page-chars keeps a page whole", async (t) => {
    const desk = deskWithFiles(t);
    desk.env.CODEX_HOME = join(desk.home, "elsewhere");
    // A global entry needs no trusted folder, and a read-only tool needs no approval.
    const seen = await converse(desk, { ...CODEX, allow: undefined }, {
      transport: "url",
      server: [SHIPPED, "--page-chars", "10000"],
      installFlags: ["--global"],
      calls: [READ_ROWS],
    });
    const count = rowCopies(seen.last)[1];
    assert.ok(count > 200 && ROWS.slice(0, count).every((row) => seen.results[0].includes(row)));
    assert.match(seen.results[0], new RegExp(`offset\\D+${count + 1}\\b`));
  });

  test("codex by url: its own limit can be raised to fit a page", async (t) => {
    const roomy = codex("mock", RESPONSES, PATIENT, "tool_output_token_limit=8000");
    const seen = await converse(deskWithFiles(t), roomy, { transport: "url", server: BUILT_IN, calls: [READ_ROWS] });
    assert.deepEqual(rowCopies(seen.last), { 1: ROWS.length });
  });

  test("codex by url: OpenAI's own models get both halves of a structured result", async (t) => {
    const desk = deskWithFiles(t);
    const calls = [GREET, READ_ROWS].map(byScript);
    const seen = await converse(desk, CODEX_WITH_OWN_MODEL, { transport: "url", server: BUILT_IN, calls });
    assert.equal(copies(INSTRUCTIONS, seen.first), 1);
    assert.equal(copies("Hello, Ada!", seen.last), 2);
    assert.deepEqual(rowCopies(seen.last), { 1: ROWS.length });
  });

  test("codex by url: OpenAI's own models get a wrapped API's JSON once and whole", async (t) => {
    const desk = new Desk(t);
    const server = [SHIPPED, ...(await rowsApi(desk))];
    const seen = await converse(desk, CODEX_WITH_OWN_MODEL, { transport: "url", server, calls: [byScript(FETCH_ROWS)] });
    assert.deepEqual(rowCopies(seen.last), { 1: ROWS.length });
  });

  // Each of these fails once an agent stops needing a step that `install` asks for.
  test("codex offers nothing in a folder that is not trusted", async (t) => {
    const seen = await converse(new Desk(t), { ...CODEX, allow: undefined }, { transport: "url", server: BUILT_IN });
    assert.equal(seen.offers.size, 0);
  });

  test("codex exec reads but does not write without an approval mode", async (t) => {
    const desk = new Desk(t);
    const plan = { transport: "url" as const, server: BUILT_IN, calls: [GREET, WRITE] };
    const seen = await converse(desk, { ...CODEX, allow: trustInCodex }, plan);
    assert.match(seen.results[0], /Hello, Ada!/);
    assert.match(seen.results[1], /approval/);
    assert.ok(!existsSync(join(desk.project, "note.txt")));
  });

  for (const isRequired of [false, true]) {
    test(`codex ${isRequired ? "waits for a slow server that is required" : "begins without a slow server"}`, async (t) => {
      const desk = new Desk(t);
      const report = await desk.install(["codex"], "stdio", [SHIPPED]);
      const [config, line] = remedy(report, "required");
      const slow = join(desk.home, "slow");
      writeFileSync(slow, `#!/bin/sh\nsleep ${isRequired ? 2 : 8}\nexec "${SHIPPED}" "$@"\n`, { mode: 0o755 });
      writeFileSync(config, readFileSync(config, "utf8").replace(/^command = .*/m, `command = "${slow}"`));
      if (isRequired) desk.append(config, line);
      const seen = await talk(desk, codex("mock", RESPONSES), report, []);
      assert.equal(seen.offers.has("greeter"), isRequired);
    });
  }

  test("gemini leaves out even a global server in a folder that is not trusted", async (t) => {
    const desk = new Desk(t);
    await desk.install(["gemini", "--global"], "url", BUILT_IN);
    const { stdout, stderr } = await desk.run(GEMINI_PROGRAM, ["mcp", "list"]);
    assert.match(stdout + stderr, /folder is untrusted[^]*toolrack: .*Disabled/);
  });

  test("gemini --prompt offers nothing from a server that is not allowed by name", async (t) => {
    const seen = await converse(new Desk(t), gemini(), { transport: "url", server: BUILT_IN });
    assert.equal(seen.offers.size, 0);
  });

  for (const transport of ["url", "stdio"] as const) {
    test(`the Inspector by ${transport}, with Claude Code's config`, async (t) => {
      const desk = deskWithFiles(t);
      // It would otherwise look for the system's keychain.
      desk.env.MCP_INSPECTOR_SECRET_STORE = "memory";
      await desk.install(["claude-code"], transport, BUILT_IN);
      const ask = async (...flags: string[]) => {
        const { stdout, stderr } = await desk.run(INSPECTOR, ["--cli", "--config=.mcp.json", "--server=toolrack", ...flags]);
        assert.ok(stdout, stderr);
        return JSON.parse(stdout);
      };
      const call = ({ tool, args }: Call) =>
        ask("--method=tools/call", `--tool-name=${tool}`, ...Object.entries(args).map((it) => `--tool-arg=${it.join("=")}`));

      assert.deepEqual((await ask("--method=tools/list")).tools, await menuOf(desk, BUILT_IN));
      assert.deepEqual((await call(GREET)).structuredContent, { message: "Hello, Ada!" });
      assert.deepEqual(rowCopies(await call(READ_ROWS)), { 1: ROWS.length });
      assert.deepEqual((await call(READ_IMAGE)).content, [{ type: "image", data: PIXEL, mimeType: "image/png" }]);
      assert.equal((await call(FAIL)).isError, true);
    });
  }
});
