// Reads values back by OpenAPI's style rules. The wire has no types, so each reader is told what
// kind of value to look for by `like`. It never takes any content from there.
import assert from "node:assert/strict";
import { isObject, type Field } from "./operations.ts";
import { DELIMITERS } from "./spelling.ts";
import { Upload } from "./upload.ts";

/** A decoded name, and its value as it was on the wire. */
export type Pair = { name: string; raw: string | Upload };
export type Decode = (raw: string) => string;

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

function typed(text: string, like: unknown): unknown {
  if (typeof like === "string") return text;
  if (like === null) return text === "" ? null : text;
  if (typeof like === "number") return JSON_NUMBER.test(text) ? Number(text) : text;
  return JSON.parse(text);
}

/** A list from its members, or an object from its keys and values in turn. */
function collect(texts: string[], like: unknown): unknown {
  if (Array.isArray(like)) return texts.map((text, index) => typed(text, index in like ? like[index] : ""));
  const keys = texts.filter((_, index) => index % 2 === 0);
  assert.equal(new Set(keys).size * 2, texts.length, `not the keys and values of an object: ${JSON.stringify(texts)}`);
  return Object.fromEntries(keys.map((key, index) => [key, typed(texts[index * 2 + 1], (like as any)[key] ?? "")]));
}

const isCollection = (like: unknown) => Array.isArray(like) || isObject(like);
const split = (text: string, delimiter: string) => (text === "" ? [] : text.split(delimiter));

export function cutAtEquals(text: string): [string, string] {
  const at = text.indexOf("=");
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + 1)];
}

function withoutPrefix(text: string, prefix: string): string {
  assert.ok(text.startsWith(prefix), `${text} does not start with ${prefix}`);
  return text.slice(prefix.length);
}

/** A value that is one piece of text: a path's placeholder, a header, or an unexploded pair. */
export function readText({ name, style, explode }: Field, raw: string, like: unknown, decode: Decode): unknown {
  if (style === "json") return JSON.parse(decode(raw));
  const isSpread = explode && isObject(like);
  const prefix = style === "label" ? "." : style !== "matrix" ? "" : isSpread ? ";" : `;${name}=`;
  const rest = withoutPrefix(raw, prefix);
  if (!isCollection(like)) return typed(decode(rest), like);
  // These delimiters are themselves encoded, whereas an encoded comma is part of a member.
  if (style in DELIMITERS) return collect(split(decode(rest), DELIMITERS[style]), like);
  const members = split(rest, (explode && prefix) || ",");
  return collect((isSpread ? members.flatMap(cutAtEquals) : members).map(decode), like);
}

/** A value of a query, a cookie or a form. The pairs that it is made of are removed from `pairs`. */
export function takeValue(field: Field, pairs: Pair[], like: unknown, decode: Decode): unknown {
  function take(matches: (name: string) => boolean): Pair[] {
    const [taken, left] = [true, false].map((wanted) => pairs.filter((pair) => matches(pair.name) === wanted));
    pairs.splice(0, Infinity, ...left);
    return taken;
  }
  function repeated(name: string, like: unknown): unknown {
    const likes = Array.isArray(like) ? like : [like];
    const found = take((other) => other === name).map(({ raw }, index) => (raw instanceof Upload ? raw : typed(decode(raw), index in likes ? likes[index] : "")));
    return Array.isArray(like) || found.length > 1 ? found : found[0];
  }

  if (field.style === "deepObject") {
    const taken = take((name) => name === field.name || name.startsWith(`${field.name}[`));
    const keysOf = (name: string) => [...name.slice(field.name.length).matchAll(/\[([^\]]*)\]/g)].map((match) => match[1]);
    return nest(taken.map(({ name, raw }) => ({ keys: keysOf(name), text: decode(raw as string) })), like);
  }
  if (field.style === "form" && field.explode) {
    if (!isObject(like)) return repeated(field.name, like);
    return Object.fromEntries(Object.entries(like).map(([key, member]) => [key, repeated(key, member)]));
  }
  const taken = take((name) => name === field.name);
  assert.equal(taken.length, 1, `${field.name} came ${taken.length} times`);
  return readText(field, taken[0].raw as string, like, decode);
}

/** Builds `a[b][0]=c` into a tree, as PHP, Rails and Stripe do. For them an empty value is an empty collection. */
function nest(leaves: { keys: string[]; text: string }[], like: any): unknown {
  if (leaves.length === 0) return undefined;
  if (leaves.some(({ keys }) => keys.length === 0)) {
    assert.equal(leaves.length, 1, `one name has several values: ${JSON.stringify(leaves)}`);
    const [{ text }] = leaves;
    return !isCollection(like) ? typed(text, like === undefined ? "" : like) : text !== "" ? text : Array.isArray(like) ? [] : {};
  }
  const tree: any = Array.isArray(like) ? [] : {};
  for (const [key, group] of Map.groupBy(leaves, ({ keys }) => keys[0])) {
    tree[key] = nest(group.map(({ keys, text }) => ({ keys: keys.slice(1), text })), like?.[key]);
  }
  return tree;
}
