// One run of an agent from `install` to its last request, and ways to look at what its model got.
import assert from "node:assert/strict";

import type { Desk, Transport } from "./desk.ts";
import { type Call, type Offer, startModel, toolName } from "./model.ts";
import type { Agent } from "./programs.ts";

/** Claude Code loads only so many tools for one search. */
const TOOLS_PER_SEARCH = 25;

export type Tool = { name: string; description: string; inputSchema: any };

export type Plan = {
  transport: Transport;
  /** The server's program and options. */
  server: string[];
  installFlags?: string[];
  calls?: Call[];
};

export type Conversation = {
  /** The tools that the server lists. */
  menu: Tool[];
  first: unknown;
  /** The last request, which repeats the whole conversation. */
  last: unknown;
  /** The server's tools as the model has them in the end, by the server's name for them. */
  offers: Map<string, Offer>;
  /** The text of each planned call's result. */
  results: string[];
};

export async function menuOf(desk: Desk, [program, ...options]: string[]): Promise<Tool[]> {
  return JSON.parse(await desk.output(program, ["list", "--json", ...options])).tools;
}

export async function converse(desk: Desk, agent: Agent, plan: Plan): Promise<Conversation> {
  const menu = await menuOf(desk, plan.server);
  const report = await desk.install([agent.client, ...(plan.installFlags ?? [])], plan.transport, plan.server);
  return talk(desk, agent, report, menu, plan.calls);
}

/** The part of a conversation that follows `install`, which printed `report`. */
export async function talk(desk: Desk, agent: Agent, report: string, menu: Tool[], calls: Call[] = []): Promise<Conversation> {
  agent.allow?.(desk, report);

  const opening: Call[] = [];
  for (let start = 0; agent.search && start < menu.length; start += TOOLS_PER_SEARCH) {
    opening.push(agent.search(menu.slice(start, start + TOOLS_PER_SEARCH).map((tool) => tool.name)));
  }
  const { origin, requests } = await startModel(desk.t, agent.dialect, [...opening, ...calls]);
  const { status, stdout, stderr } = await agent.run(desk, origin);
  assert.ok(status === 0 && requests.length > 0, `${agent.client} ended with ${status}:\n${stdout}\n${stderr}`);

  const last = requests.at(-1);
  const offers = new Map<string, Offer>();
  for (const offer of agent.dialect.offers(last)) {
    const name = toolName(offer);
    if (name) offers.set(name, offer);
  }
  const results = agent.dialect.results(last).slice(opening.length).map(textOf);
  return { menu, first: requests[0], last, offers, results };
}

/** Every string in a JSON value, so that a search does not depend on the format's nesting. */
export function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  return typeof value === "object" && value ? Object.values(value).map(textOf).join("\n") : "";
}

export function copies(part: string, value: unknown): number {
  return textOf(value).split(part).length - 1;
}

/** The path of each keyword of `listed` that is missing or different in `sent`. Additions are fine. */
export function losses(listed: any, sent: any, path: string): string[] {
  // Claude Code normalises text, which turns "…" into three dots.
  if (typeof listed === "string" && sent === listed.normalize("NFKC")) return [];
  if (typeof listed !== "object" || listed === null) return listed === sent ? [] : [path];
  if (typeof sent !== "object" || sent === null) return [path];
  return Object.keys(listed).flatMap((key) => losses(listed[key], sent[key], `${path}/${key}`));
}
