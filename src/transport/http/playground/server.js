// Every request that the page makes. URLs are relative, since the routes may have a prefix.

import { parse, parseOrText } from "./json.js";

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} [title]
 * @property {string} [description]
 * @property {import("./fields.js").Schema} inputSchema
 * @property {object} [outputSchema]
 * @property {{ title?: string, readOnlyHint?: boolean, destructiveHint?: boolean, idempotentHint?: boolean, openWorldHint?: boolean }} [annotations]
 */
/** @typedef {{ progress: number, total?: number, message?: string }} Progress */
/** @typedef {{ status: number, body: unknown }} Answer */

const REVISION = "2026-07-28";
const TOKEN_KEY = `toolrack token ${location.pathname}`;

/** The server wants a token, or a different one. */
export class Unauthorized extends Error {}

export function hasToken() {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/**
 * @param {string} url
 * @param {Record<string, string>} headers
 * @param {RequestInit} [init]
 */
async function request(url, headers, init) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  if (token) headers = { ...headers, Authorization: `Bearer ${token}` };
  const response = await fetch(url, { ...init, headers, cache: "no-store" });
  if (response.status === 401) throw new Unauthorized("The server needs a token.");
  return response;
}

/**
 * @param {string} url
 * @param {string} body
 * @param {AbortSignal} signal
 * @param {Record<string, string>} [headers]
 */
function post(url, body, signal, headers) {
  const json = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  return request(url, { ...json, ...headers }, { method: "POST", body, signal });
}

/** @param {Response} response */
function succeeded(response) {
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response;
}

/**
 * @param {string} method
 * @param {object} params
 * @param {AbortSignal} signal
 */
async function mcp(method, params, signal) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": { name: "playground", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { _meta, ...params } });
  return succeeded(await post("./", body, signal, { "MCP-Protocol-Version": REVISION, "Mcp-Method": method }));
}

/**
 * The data of each event of a stream. The server puts an event on one line.
 * @param {Response} response
 */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const data = line.startsWith("data:") && line.slice("data:".length).trim();
      if (data) yield data;
    }
  }
}

/** The menu as text, so that an unchanged one need not be parsed. */
export async function menuText() {
  return succeeded(await request("./", { Accept: "application/json" })).text();
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<{ name: string, version: string } | undefined>}
 */
export async function identity(signal) {
  const { result } = await (await mcp("server/discover", {}, signal)).json();
  return result?._meta?.["io.modelcontextprotocol/serverInfo"];
}

/**
 * Yields once the server is listening to us, then whenever its menu changes, until it stops.
 * @param {AbortSignal} signal
 */
export async function* menuChanges(signal) {
  const response = await mcp("subscriptions/listen", { notifications: { toolsListChanged: true } }, signal);
  for await (const data of events(response)) {
    if (JSON.parse(data).method) yield;
  }
}

/** @param {Tool} tool */
export function routeOf(tool) {
  return new URL(`invoke/${encodeURIComponent(tool.name)}`, location.href);
}

/**
 * @param {Tool} tool
 * @param {string} json
 * @param {AbortSignal} signal
 * @param {(progress: Progress) => void} onProgress
 * @returns {Promise<Answer>}
 */
export async function invoke(tool, json, signal, onProgress) {
  const response = await post(routeOf(tool).href, json, signal);
  if (!response.headers.get("Content-Type")?.startsWith("text/event-stream")) {
    return { status: response.status, body: parseOrText(await response.text()) };
  }
  for await (const data of events(response)) {
    const message = JSON.parse(data);
    if (message.status) return /** @type {Answer} */ (parse(data));
    if (message.method === "notifications/progress") onProgress(message.params);
  }
  throw new Error("The connection closed before the tool answered.");
}

/**
 * The same call for a POSIX shell. It names the token's variable and never holds its value.
 * @param {Tool} tool
 * @param {string} json
 */
export function curl(tool, json) {
  /** @param {string} text */
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quote(routeOf(tool).href)}`,
    ...(hasToken() ? ['-H "Authorization: Bearer $MCP_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `--data-raw ${quote(json)}`,
  ].join(" \\\n  ");
}
