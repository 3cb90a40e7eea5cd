// The arguments of the chosen tool, as a form or as raw JSON.

import { element, part } from "./dom.js";
import { focusInside, object } from "./fields.js";
import { parse, parseOrText, pretty } from "./json.js";

/** @typedef {import("./fields.js").Control} Control */
/** @typedef {import("./fields.js").Field} Field */
/** @typedef {{ path: string, message: string }} Issue */

const fields = part("fields");
const raw = part("raw", HTMLTextAreaElement);
const general = part("form-error");
let form = object({});

/** @param {boolean} json */
function showRaw(json) {
  raw.hidden = !json;
  fields.hidden = json;
  part("as-json").ariaPressed = String(json);
  part("as-form").ariaPressed = String(!json);
}

/**
 * Shows a tool's form with what was typed for it before. If that no longer fits, it shows as JSON.
 * @param {import("./fields.js").Schema} schema
 * @param {string} [draft]
 */
export function edit(schema, draft = "{}") {
  form = object(schema);
  const none = element("p", { className: "muted" }, "This tool has no named arguments.");
  fields.replaceChildren(form.node.hasChildNodes() ? form.node : none);
  raw.value = draft;
  showRaw(!form.write(parseOrText(draft)));
  general.textContent = "";
}

/** The arguments as JSON text. */
export function json() {
  return raw.hidden ? JSON.stringify(form.read()) : raw.value;
}

export function focus() {
  focusInside(raw.hidden ? (form.node.isConnected ? form.node : part("run")) : raw);
}

/**
 * @param {Control} control
 * @param {string} path
 * @returns {[string, Field][]}
 */
function descendants(control, path) {
  return (control.children?.(path) ?? []).flatMap((child) => [child, ...descendants(child[1], child[0])]);
}

/**
 * Puts each issue beside its field, and those that have none below the form.
 * @param {Issue[]} issues
 */
export function showIssues(issues) {
  const byPath = new Map(descendants(form, ""));
  general.textContent = "";
  for (const { input, error } of byPath.values()) {
    input.ariaInvalid = null;
    error.textContent = "";
  }
  for (const { path, message } of issues) {
    const field = raw.hidden ? byPath.get(path) : undefined;
    if (field) field.input.ariaInvalid = "true";
    (field?.error ?? general).append(field || !path ? `${message}\n` : `${path}: ${message}\n`);
  }
  const first = fields.querySelector("[aria-invalid]");
  if (first) focusInside(first);
}

part("as-json").onclick = () => {
  if (raw.hidden) raw.value = pretty(form.read());
  showRaw(true);
  showIssues([]);
};

part("as-form").onclick = () => {
  if (raw.hidden) return;
  try {
    if (!form.write(parse(raw.value.trim() || "{}"))) throw new Error("it has a name or a value that no field takes");
    showRaw(false);
    showIssues([]);
  } catch (error) {
    general.textContent = `The form cannot show this JSON: ${error instanceof Error ? error.message : error}`;
  }
};

// Enter runs the tool and Shift+Enter starts a new line. JSON and touch keyboards keep their Enter.
part("form").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  const inText = event.target instanceof Element && event.target.matches("textarea:not(.code)");
  if (event.ctrlKey || event.metaKey || (inText && !matchMedia("(pointer: coarse)").matches)) {
    event.preventDefault();
    part("run").click();
  }
};
