// The searchable list of tools.

import { badge, element, part } from "./dom.js";

/** @typedef {import("./server.js").Tool} Tool */

const list = part("tools");
const search = part("search", HTMLInputElement);
/** @type {{ name: string, words: string, link: HTMLAnchorElement }[]} */
let rows = [];

/**
 * What a tool declares about itself, the weightiest first.
 * @param {Tool} tool
 */
export function badges({ annotations: hints = {} }) {
  return [
    hints.readOnlyHint && badge("read-only", "good"),
    !hints.readOnlyHint && hints.destructiveHint && badge("destructive", "bad"),
    !hints.readOnlyHint && hints.destructiveHint === false && badge("writes"),
    !hints.readOnlyHint && hints.idempotentHint && badge("idempotent"),
    hints.openWorldHint && badge("open world", "info"),
  ].filter((node) => node instanceof HTMLElement);
}

/** @param {Tool[]} tools */
export function showTools(tools) {
  rows = tools.map((tool) => ({
    name: tool.name,
    words: [tool.name, tool.title, tool.description, ...badges(tool).map((node) => node.textContent)].join(" ").toLowerCase(),
    link: element(
      "a",
      { href: `#${tool.name}`, tabIndex: -1 },
      element("span", { className: "name" }, tool.name),
      ...badges(tool).slice(0, 1),
      element("span", { className: "summary" }, tool.description?.slice(0, 120) ?? ""),
    ),
  }));
  filter();
}

/** @param {string | undefined} chosen */
export function markChosen(chosen) {
  for (const { name, link } of rows) link.ariaCurrent = name === chosen ? "page" : null;
  placeTabStop();
}

/** The list is one stop for Tab, however long it is; arrow keys move inside it. */
function placeTabStop() {
  list.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  (list.querySelector("[aria-current]") ?? list.firstElementChild)?.setAttribute("tabindex", "0");
}

/** Shows the tools that have every word, those that have them in their name first. */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {string} text */
  const hasAll = (text) => words.every((word) => text.includes(word));
  /** @param {string} name */
  const rank = (name) => (name === words[0] ? 0 : hasAll(name) ? 1 : 2);
  const found = rows.filter((row) => hasAll(row.words));
  found.sort((a, b) => rank(a.name.toLowerCase()) - rank(b.name.toLowerCase()));
  for (const { link } of rows) link.tabIndex = -1;
  list.replaceChildren(...found.map((row) => row.link));
  const total = `${rows.length} ${rows.length === 1 ? "tool" : "tools"}`;
  part("count").textContent = words.length > 0 ? `${found.length} of ${total}` : total;
  placeTabStop();
}

search.oninput = filter;

search.addEventListener("keydown", (event) => {
  const first = list.querySelector("a");
  if (event.key === "ArrowDown") first?.focus();
  else if (event.key === "Enter") first?.click();
  else return;
  event.preventDefault();
});

list.addEventListener("keydown", (event) => {
  const here = document.activeElement;
  const next = {
    ArrowDown: here?.nextElementSibling,
    ArrowUp: here?.previousElementSibling ?? search,
    Home: list.firstElementChild,
    End: list.lastElementChild,
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
});

document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
  search.select();
});
