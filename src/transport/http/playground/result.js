// The result pane: progress while a call runs, then its answer.

import { badge, element, part } from "./dom.js";
import { coloured, isObject } from "./json.js";

/**
 * @typedef {object} Block One piece of MCP content.
 * @property {string} [type]
 * @property {string} [text]
 * @property {string} [data]
 * @property {string} [blob]
 * @property {string} [uri]
 * @property {string} [mimeType]
 * @property {Block} [resource]
 */

const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];

/**
 * @param {(Node | string)[]} outcome
 * @param {Node[]} body
 */
function show(outcome, body) {
  part("outcome").replaceChildren(...outcome);
  part("result").replaceChildren(...body);
}

export function showNothing() {
  show([], [element("p", { className: "empty" }, "Run the tool to see its result.")]);
}

/** Shows that a call is running, and returns the function that shows its progress. */
export function showRunning() {
  const bar = element("progress", { ariaLabel: "Progress" });
  const caption = element("p", { className: "muted" });
  show(["Running…"], [bar, caption]);
  /** @param {import("./server.js").Progress} report */
  return ({ progress, total, message }) => {
    if (total) Object.assign(bar, { max: total, value: progress });
    caption.textContent = [total ? `${progress} of ${total}` : String(progress), message].filter(Boolean).join(" · ");
  };
}

/**
 * @param {string} outcome
 * @param {string} message
 */
export function showNoAnswer(outcome, message) {
  show([badge(outcome, "bad")], [element("p", { className: "error" }, message)]);
}

/**
 * @param {import("./server.js").Tool} tool
 * @param {import("./server.js").Answer} answer
 * @param {number} milliseconds
 */
export function showAnswer(tool, { status, body }, milliseconds) {
  const time = milliseconds < 1000 ? `${milliseconds.toFixed(1)} ms` : `${(milliseconds / 1000).toFixed(2)} s`;
  if (status === 200) {
    const blocks = tool.outputSchema ? undefined : contentOf(body);
    show([badge("200 OK", "good"), time], blocks?.flatMap(render) ?? [coloured(body)]);
    return;
  }
  const { error = "", message = body } = isObject(body) ? body : {};
  const reason = typeof message === "string" ? element("p", { className: "error" }, message) : coloured(body);
  show([badge(`${status} ${error}`.replaceAll("_", " "), "bad"), time], [reason]);
}

/**
 * @param {unknown} body
 * @returns {Block[] | undefined}
 */
function contentOf(body) {
  if (!isObject(body) || Object.keys(body).length !== 1 || !Array.isArray(body.content)) return undefined;
  const known = body.content.length > 0 && body.content.every((block) => BLOCK_TYPES.includes(block?.type));
  return known ? body.content : undefined;
}

/**
 * @param {Block} block
 * @returns {Node[]}
 */
function render(block) {
  const { text, data = block.blob, mimeType = "", resource, uri = "" } = block;
  if (resource) return [element("p", { className: "muted" }, resource.uri ?? ""), ...render(resource)];
  if (text !== undefined) return [element("pre", { tabIndex: 0 }, text)];
  if (data === undefined) return [coloured(block)];
  // Scripts in an SVG do not run inside <img>, and anything else can only be saved.
  const [mediaType, kind] = /^(image|audio)\/[\w.+-]+/.exec(mimeType) ?? ["application/octet-stream"];
  const src = `data:${mediaType};base64,${data}`;
  if (kind === "image") return [element("img", { src, alt: "The image that the tool returned" })];
  if (kind === "audio") return [element("audio", { src, controls: true })];
  return [element("a", { href: src, download: uri.split("/").pop() || "result" }, `Save (${mimeType || "binary"})`)];
}
