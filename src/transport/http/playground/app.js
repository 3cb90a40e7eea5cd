// Ties the list, the editor and the result together, and keeps them in step with the server.

import { ask, part } from "./dom.js";
import * as editor from "./editor.js";
import { isObject, parseOrText, pretty } from "./json.js";
import * as menu from "./menu.js";
import * as result from "./result.js";
import * as server from "./server.js";

/** @typedef {import("./server.js").Tool} Tool */

const RETRY_MS = 1000;
const THEME_KEY = "toolrack theme";

/** @type {Tool[]} */
let tools = [];
let menuText = "";
/** @type {Tool | undefined} */
let chosen;
/** @type {Map<string, string>} What was typed for each tool. */
const drafts = new Map();
/** @type {AbortController | undefined} */
let running;
let following = new AbortController();

/** Shows the tool that the address names, or the first. */
function showChosen() {
  const name = location.hash.slice(1);
  const [before, tool] = [chosen, name ? tools.find((tool) => tool.name === name) : tools[0]];
  chosen = tool;
  document.body.classList.toggle("chosen", name !== "");
  menu.markChosen(tool?.name);
  part("tool").hidden = !tool;
  part("notice").hidden = Boolean(tool);
  part("notice").textContent = name ? `This server has no tool named ${name}.` : "This server has no tools.";
  if (before) drafts.set(before.name, editor.json());
  const another = before?.name !== tool?.name;
  if (another) {
    running?.abort();
    setRunning(undefined);
    result.showNothing();
    document.querySelector("main")?.scrollTo(0, 0);
  }
  if (!tool) return;
  part("title").textContent = tool.title ?? tool.annotations?.title ?? tool.name;
  part("badges").replaceChildren(...menu.badges(tool));
  part("route").textContent = `POST ${server.routeOf(tool).pathname}`;
  part("description").textContent = tool.description ?? "";
  // A reload that leaves the schema alone must not disturb someone who is typing.
  if (another || pretty(before?.inputSchema) !== pretty(tool.inputSchema)) {
    editor.edit(tool.inputSchema, drafts.get(tool.name));
  }
}

async function loadMenu() {
  const text = await server.menuText();
  if (text === menuText) return;
  menuText = text;
  tools = JSON.parse(text).tools;
  menu.showTools(tools);
  showChosen();
}

/** @param {"Live" | "Reconnecting" | "Needs a token"} state */
function showConnection(state) {
  part("connection").textContent = state;
  part("connection").classList.toggle("live", state === "Live");
  part("change-token").hidden = !server.hasToken() && state !== "Needs a token";
}

/** Follows the server's menu across its restarts. */
async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  while (!signal.aborted) {
    try {
      await loadMenu();
      const { name = "toolrack", version = "" } = (await server.identity(signal)) ?? {};
      part("server-name").textContent = name;
      part("server-version").textContent = version;
      document.title = `${name} playground`;
      const opened = performance.now();
      const changes = server.menuChanges(signal);
      while (!(await changes.next()).done) {
        showConnection("Live");
        await loadMenu();
      }
      // A stream that lasted was ended by a reload, and the next server is already there.
      if (performance.now() - opened > RETRY_MS) continue;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof server.Unauthorized) return signIn(true);
    }
    showConnection("Reconnecting");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** @param {boolean} refused */
async function signIn(refused) {
  if (part("sign-in", HTMLDialogElement).open) return;
  const input = part("token", HTMLInputElement);
  if (refused) showConnection("Needs a token");
  part("token-error").textContent = refused && server.hasToken() ? "The server did not accept that token." : "";
  if (await ask("sign-in")) {
    server.setToken(input.value.trim());
    void follow();
  }
  input.value = "";
}

/**
 * As in MCP, a tool counts as destructive unless it says that it is not.
 * @param {Tool} tool
 * @param {string} json
 */
async function confirmed({ name, annotations: hints = {} }, json) {
  if (hints.readOnlyHint || hints.destructiveHint === false) return true;
  part("confirm-title").textContent = `Run ${name}?`;
  part("confirm-arguments").textContent = pretty(parseOrText(json));
  return ask("confirm");
}

/** @param {AbortController | undefined} call */
function setRunning(call) {
  running = call;
  part("run").ariaDisabled = String(Boolean(call));
  if (document.activeElement === part("stop")) part("run").focus();
  part("stop").hidden = !call;
}

async function run() {
  const [tool, json] = [chosen, editor.json()];
  if (!tool || running || !(await confirmed(tool, json)) || tool.name !== chosen?.name) return;
  const call = new AbortController();
  setRunning(call);
  editor.showIssues([]);
  const started = performance.now();
  try {
    const answer = await server.invoke(tool, json, call.signal, result.showRunning());
    result.showAnswer(tool, answer, performance.now() - started);
    const issues = answer.status !== 200 && isObject(answer.body) && answer.body.issues;
    if (Array.isArray(issues)) editor.showIssues(issues);
    else part("outcome").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (tool.name !== chosen?.name) return;
    if (call.signal.aborted) result.showNoAnswer("cancelled", "What the tool had already done stays done.");
    else result.showNoAnswer("no answer", error instanceof Error ? error.message : String(error));
    if (error instanceof server.Unauthorized) void signIn(true);
  }
  setRunning(undefined);
}

async function copyAsCurl() {
  if (!chosen) return;
  const command = server.curl(chosen, editor.json());
  try {
    await navigator.clipboard.writeText(command);
    part("curl").textContent = "Copied";
    setTimeout(() => (part("curl").textContent = "Copy as curl"), 1500);
  } catch {
    // Browsers keep the clipboard from plain http pages beyond localhost.
    const text = part("copy-text", HTMLTextAreaElement);
    text.value = command;
    void ask("copy");
    text.select();
  }
}

part("form").onsubmit = (event) => {
  event.preventDefault();
  void run();
};
part("stop").onclick = () => running?.abort();
part("curl").onclick = copyAsCurl;
part("change-token").onclick = () => signIn(false);
window.onhashchange = () => menuText && showChosen();

part("tools").onclick = (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  location.hash = link.hash;
  showChosen();
  // A click with no count came from the keyboard.
  if (event.detail === 0) editor.focus();
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
part("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme === system ? "" : theme;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
};

// A browser opens six connections to a server at most, so hidden tabs give theirs back.
document.onvisibilitychange = () => (document.hidden ? following.abort() : follow());
void follow();
