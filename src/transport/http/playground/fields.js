// A form for a JSON Schema. It checks nothing: the server does, and its errors land on the fields.

import { element } from "./dom.js";
import { isNumber, isObject, parseOrText, pretty } from "./json.js";

/**
 * @typedef {object} Schema
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {string} [format]
 * @property {unknown} [default]
 * @property {unknown[]} [enum]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {number} [minimum]
 * @property {number} [maximum]
 */
/**
 * @typedef {object} Control
 * @property {HTMLElement} node
 * @property {() => unknown} read Its value; undefined leaves it out.
 * @property {(value: unknown) => boolean} write False if it cannot hold this value.
 * @property {(path: string) => [string, Field][]} [children] The fields inside it, by their paths.
 */
/** @typedef {Control & { input: HTMLElement, error: HTMLElement }} Field */

let lastId = 0;

/**
 * @param {Schema} schema
 * @param {boolean} required
 * @returns {Control}
 */
function control(schema, required) {
  if (schema.enum) return choice(schema, schema.enum, required);
  switch (schema.type) {
    case "string":
      return text(schema, required);
    case "integer":
    case "number":
      return literal(element("input", { placeholder: hint(schema), autocomplete: "off" }), isNumber);
    case "boolean":
      return required ? checkbox() : choice(schema, [true, false], false);
    case "array":
      return list(schema.items ?? {}, required);
  }
  if (Object.keys(schema.properties ?? {}).length > 0) return required ? object(schema) : optionalObject(schema);
  const placeholder = hint(schema) || "JSON";
  return literal(element("textarea", { className: "code", rows: 1, placeholder, spellcheck: false }), () => true);
}

/** @param {unknown} value */
function label(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {Schema} schema */
function hint(schema) {
  return schema.default === undefined ? "" : label(schema.default);
}

/** @type {(schema: Schema, required: boolean) => Control} */
function text(schema, required) {
  const properties = { placeholder: hint(schema), spellcheck: false, autocapitalize: "off" };
  const node =
    schema.format === "password"
      ? element("input", { ...properties, type: "password" })
      : element("textarea", { ...properties, rows: 1 });
  const read = () => (node.value || required ? node.value : undefined);
  return {
    node,
    read,
    write(value) {
      node.value = typeof value === "string" ? value : "";
      return value === undefined || read() === value;
    },
  };
}

/**
 * A value that is typed as JSON: a number, or whatever has no better control.
 * @type {(node: HTMLInputElement | HTMLTextAreaElement, fits: (value: unknown) => boolean) => Control}
 */
function literal(node, fits) {
  return {
    node,
    read: () => (node.value.trim() ? parseOrText(node.value) : undefined),
    write(value) {
      node.value = value === undefined ? "" : pretty(value);
      return value === undefined || typeof value === "string" || fits(value);
    },
  };
}

/** @type {() => Control} */
function checkbox() {
  const node = element("input", { type: "checkbox" });
  return {
    node,
    read: () => node.checked,
    write(value) {
      node.checked = value === true;
      return value === undefined || typeof value === "boolean";
    },
  };
}

/** @type {(schema: Schema, values: unknown[], required: boolean) => Control} */
function choice(schema, values, required) {
  const unset = required ? "Choose…" : hint(schema) ? `Default (${hint(schema)})` : "Not set";
  const node = element("select", {}, ...[unset, ...values.map(label)].map((name) => element("option", {}, name)));
  return {
    node,
    read: () => values[node.selectedIndex - 1],
    write(value) {
      node.selectedIndex = 1 + values.findIndex((known) => pretty(known) === pretty(value));
      return value === undefined || node.selectedIndex > 0;
    },
  };
}

/**
 * @param {string} caption
 * @param {() => void} onclick
 */
function button(caption, onclick) {
  return element("button", { type: "button", className: "small", onclick }, caption);
}

/** @param {Element} node */
export function focusInside(node) {
  const inputs = "input, textarea, select, button";
  const target = node.matches(inputs) ? node : node.querySelector(inputs);
  if (target instanceof HTMLElement) target.focus();
}

/** @type {(itemSchema: Schema, required: boolean) => Control} */
function list(itemSchema, required) {
  /** @type {Field[]} */
  let items = [];
  let sentEmpty = required;
  const rows = element("div");
  const more = button("Add item", () => focusInside(add().node));
  function add() {
    const item = withError(control(itemSchema, true));
    item.input.ariaLabel = "Item";
    const remove = button("×", () => {
      items = items.filter((other) => other !== item);
      row.remove();
      more.focus();
    });
    Object.assign(remove, { className: "quiet", ariaLabel: "Remove item" });
    const row = element("div", { className: "item" }, item.node, remove);
    rows.append(row);
    items.push(item);
    return item;
  }
  return {
    node: element("div", { className: "group", role: "group" }, rows, more),
    // A blank item keeps its place, so that the server's indexes are those on the screen.
    read: () => (items.length > 0 || sentEmpty ? items.map((item) => item.read() ?? null) : undefined),
    write(value) {
      items = [];
      rows.replaceChildren();
      sentEmpty = required || (Array.isArray(value) && value.length === 0);
      return Array.isArray(value) ? value.map((entry) => add().write(entry)).every(Boolean) : value === undefined;
    },
    children: (path) => items.map((item, index) => [`${path}[${index}]`, item]),
  };
}

/** @type {(schema: Schema) => Control} */
export function object(schema) {
  const fields = new Map(
    Object.entries(schema.properties ?? {}).map(([name, property]) => [
      name,
      labelled(name, property, schema.required?.includes(name) ?? false),
    ]),
  );
  const nodes = [...fields.values()].map((field) => field.node);
  return {
    node: element("div", { className: "group", role: "group" }, ...nodes),
    read: () => Object.fromEntries([...fields].map(([name, field]) => [name, field.read()])),
    write(value = {}) {
      if (!isObject(value)) return false;
      const given = new Map(Object.entries(value));
      const written = [...fields].map(([name, field]) => field.write(given.get(name)));
      return written.every(Boolean) && [...given.keys()].every((name) => fields.has(name));
    },
    children: (path) => [...fields].map(([name, field]) => [path ? `${path}.${name}` : name, field]),
  };
}

/**
 * Built only when asked for, since an imported schema can hold thousands of nested fields.
 * @type {(schema: Schema) => Control}
 */
function optionalObject(schema) {
  /** @type {Control | undefined} */
  let inner;
  const holder = element("div");
  const toggle = button("Add", () => {
    open(!inner);
    focusInside(node);
  });
  const node = element("div", { className: "group", role: "group" }, holder, toggle);
  /** @param {boolean} wanted */
  function open(wanted) {
    inner = wanted ? object(schema) : undefined;
    inner?.node.classList.remove("group");
    holder.replaceChildren(...(inner ? [inner.node] : []));
    toggle.textContent = wanted ? "Leave out" : "Add";
  }
  return {
    node,
    read: () => inner?.read(),
    write(value) {
      open(value !== undefined);
      return inner?.write(value) ?? true;
    },
    children: (path) => inner?.children?.(path) ?? [],
  };
}

/** @type {(inner: Control) => Field} */
function withError(inner) {
  const input = inner.node;
  input.id = `field-${++lastId}`;
  const error = element("p", { className: "error", id: `${input.id}-error` });
  input.setAttribute("aria-describedby", `${error.id} ${input.id}-help`);
  return { ...inner, input, error, node: element("div", { className: "field" }, input, error) };
}

/** @param {Schema} schema */
function kindOf({ type, format, items, minimum, maximum }) {
  const kind = type === "array" && items?.type ? `list of ${items.type}` : [type ?? []].flat().join(" or ");
  const bounds = [minimum === undefined ? "" : `≥ ${minimum}`, maximum === undefined ? "" : `≤ ${maximum}`];
  return [kind, format, ...bounds].filter(Boolean).join(" · ");
}

/** @type {(name: string, schema: Schema, required: boolean) => Field} */
function labelled(name, schema, required) {
  const field = withError(control(schema, required));
  const { id } = field.input;
  field.input.setAttribute("aria-labelledby", `${id}-label`);
  // A checkbox always has a value, and "required" would read as "must be ticked".
  const needsValue = required && schema.type !== "boolean";
  if (needsValue && !field.children) field.input.ariaRequired = "true";
  field.node.prepend(
    element(
      "div",
      { className: "label" },
      element("label", { htmlFor: id, id: `${id}-label` }, name),
      element("span", { className: "type" }, kindOf(schema)),
      needsValue ? element("span", { className: "required" }, "required") : "",
    ),
  );
  if (schema.description) field.node.append(element("p", { className: "help", id: `${id}-help` }, schema.description));
  return field;
}
