// How each agent is pointed at the mock model and given one task, with nobody at the keyboard.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import type { Desk, Outcome } from "./desk.ts";
import { type Call, CHAT, type Dialect, GENERATE_CONTENT, MESSAGES, RESPONSES, RESPONSES_BY_SCRIPT } from "./model.ts";

export type Agent = {
  /** The name that `install` knows it by. */
  client: string;
  dialect: Dialect;
  /** Does what the report of `install` leaves to the user. */
  allow?(desk: Desk, report: string): void;
  /** The call that its model must make before it is offered these tools. */
  search?(tools: string[]): Call;
  run(desk: Desk, modelOrigin: string): Promise<Outcome>;
};

const TASK = "Try the tools.";
const DUMMY_KEY = "not-a-real-key";

// Install scripts are off, so the native programs are run from the packages that hold them.
const installed = (path: string) => join(process.env.AGENTS!, "node_modules", path);

export const GEMINI_PROGRAM = installed(".bin/gemini");
export const INSPECTOR = installed(".bin/mcp-inspector");

/** The file that `install` names in a piece of advice, and the lines that it says to add there. */
export function remedy(report: string, setting: string): [file: string, lines: string] {
  const found = [...report.matchAll(/ (\/\S+):\n((?: {4}.*\n)+)/g)].find((it) => it[2].includes(setting));
  assert.ok(found, `install does not mention ${setting}:\n${report}`);
  return [found[1], found[2]];
}

export function trustInCodex(desk: Desk, report: string): void {
  desk.append(...remedy(report, "trust_level"));
}

export function codex(model: string, dialect: Dialect, ...extraSettings: string[]): Agent {
  return {
    client: "codex",
    dialect,
    allow(desk, report) {
      trustInCodex(desk, report);
      desk.append(...remedy(report, "approval_mode"));
    },
    run(desk, origin) {
      desk.env.MOCK_KEY = DUMMY_KEY;
      const settings = [
        "model_provider=mock",
        `model_providers.mock={name="mock",base_url="${origin}",env_key="MOCK_KEY"}`,
        "analytics.enabled=false",
        ...extraSettings,
      ].flatMap((setting) => ["--config", setting]);
      return desk.run(installed(".bin/codex"), ["exec", "--skip-git-repo-check", "--model", model, ...settings, TASK]);
    },
  };
}

/** Codex otherwise gives a server one second, which a busy machine can miss. */
export const PATIENT = "mcp_optional_startup_grace_ms=0";

export const CODEX = codex("mock", RESPONSES, PATIENT);
export const CODEX_WITH_OWN_MODEL = codex("gpt-6.2-sol", RESPONSES_BY_SCRIPT, PATIENT);

export const CLAUDE_CODE: Agent = {
  client: "claude-code",
  dialect: MESSAGES,
  search: (tools) => ({
    tool: "ToolSearch",
    args: { query: `select:${tools.map((tool) => `mcp__toolrack__${tool}`).join(",")}` },
  }),
  run(desk, origin) {
    Object.assign(desk.env, {
      ANTHROPIC_API_KEY: DUMMY_KEY,
      ANTHROPIC_BASE_URL: origin,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    });
    const program = installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`);
    return desk.run(program, ["--print", TASK, "--permission-mode=manual", "--allowedTools=mcp__toolrack"]);
  },
};

export function gemini(...flags: string[]): Agent {
  return {
    client: "gemini",
    dialect: GENERATE_CONTENT,
    allow(desk, report) {
      const [file, member] = remedy(report, "TRUST_FOLDER");
      desk.append(file, `{${member}}`);
    },
    run(desk, origin) {
      const settings = { security: { auth: { selectedType: "gemini-api-key" } }, privacy: { usageStatisticsEnabled: false } };
      const file = join(desk.home, ".gemini/settings.json");
      desk.append(file, "");
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8") || "{}"), ...settings }));
      // It would otherwise start itself a second time, only to have a larger heap.
      Object.assign(desk.env, { GEMINI_API_KEY: DUMMY_KEY, GOOGLE_GEMINI_BASE_URL: origin, GEMINI_CLI_NO_RELAUNCH: "true" });
      return desk.run(GEMINI_PROGRAM, ["--model=gemini-2.5-pro", ...flags, "--prompt", TASK]);
    },
  };
}

export const GEMINI = gemini("--allowed-mcp-server-names=toolrack");

export const OPENCODE: Agent = {
  client: "opencode",
  dialect: CHAT,
  run(desk, origin) {
    const mock = {
      npm: "@ai-sdk/openai-compatible",
      options: { apiKey: DUMMY_KEY, baseURL: origin },
      models: { mock: { modalities: { input: ["text", "image"], output: ["text"] } } },
    };
    // By variable, so that the only config file is the one that `install` wrote.
    desk.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ provider: { mock } });
    for (const chore of ["AUTOUPDATE", "DEFAULT_PLUGINS", "MODELS_FETCH"]) desk.env[`OPENCODE_DISABLE_${chore}`] = "1";
    const program = installed(`opencode-linux-${process.arch}/bin/opencode`);
    return desk.run(program, ["run", "--pure", "--model=mock/mock", "--title=test", TASK]);
  },
};
