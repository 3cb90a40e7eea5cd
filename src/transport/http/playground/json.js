// JSON that keeps every digit: JavaScript's own numbers round integers above 2^53.

import { element } from "./dom.js";

const exact = /** @type {JSON & { rawJSON?(text: string): object, isRawJSON?(value: unknown): boolean }} */ (JSON);

/** Longer text is shown without colours, which cost an element a token. */
const COLOUR_LIMIT = 100_000;
const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

/**
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (_, value, context) =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? (exact.rawJSON?.(context.source) ?? value)
      : value;
  return JSON.parse(text, keepDigits);
}

/**
 * The value that `text` spells, or else the text itself, for the server to judge.
 * @param {string} text
 */
export function parseOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}

/** @param {unknown} value */
export function pretty(value) {
  return JSON.stringify(value, null, 2);
}

/** @param {unknown} value */
export function isNumber(value) {
  return typeof value === "number" || exact.isRawJSON?.(value) === true;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
}

/** @param {unknown} value */
export function coloured(value) {
  const text = pretty(value);
  const block = element("pre", { tabIndex: 0 });
  const pieces = text.length > COLOUR_LIMIT ? [text] : text.split(TOKEN);
  pieces.forEach((piece, index) => {
    const className = piece.endsWith(":") ? "key" : piece.startsWith('"') ? "string" : "literal";
    block.append(index % 2 ? element("span", { className }, piece) : piece);
  });
  return block;
}
