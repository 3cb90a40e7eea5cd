// Which valid values a style can carry.
import { isObject, type Field } from "./operations.ts";

/**
 * - `exact`: it must arrive.
 * - `blank`: it goes as an empty text, which could widen a write, so only a read that can do without it sends it.
 * - `none`: it cannot be told from no value, so it is refused, or left out of a read that can do without it.
 * - `ambiguous`: it would be read as another value, so it is refused.
 * - `undefined`: OpenAPI and HTTP do not say what it means, so no call uses it.
 */
export type Spelling = "exact" | "blank" | "none" | "ambiguous" | "undefined";

export const DELIMITERS: Record<string, string> = { spaceDelimited: " ", tabDelimited: "\t", pipeDelimited: "|" };

const membersOf = (value: unknown) => (Array.isArray(value) ? value : isObject(value) ? Object.entries(value).flat() : undefined);
const isNested = (value: unknown) => membersOf(value) !== undefined;
const holdsBlank = (value: unknown): boolean => value === null || membersOf(value)?.length === 0 || (membersOf(value) ?? []).some(holdsBlank);

export function spelling(field: Field, value: unknown): Spelling {
  const { place, style, explode } = field;
  const isInBody = place === "form" || place === "multipart";
  const members = membersOf(value);
  const texts = (members ?? [value]).filter((member) => typeof member === "string");

  if (place === "header" && texts.some((text) => /[\r\n]/.test(text) || text !== text.trim())) return "undefined";
  // There a percent sign before two hex digits is taken to be encoded already.
  if ((place === "cookie" || field.allowReserved) && /%[\da-f]{2}/i.test(JSON.stringify(value))) return "undefined";
  if (style === "json") return value === null ? "undefined" : "exact";
  if (place === "path" && (value === null || members?.length === 0 || texts.includes(""))) return value === "" && style === "simple" ? "ambiguous" : "undefined";
  if (value === null) return isInBody ? "exact" : "none";
  if (!members) return "exact";
  if (style === "deepObject") return isInBody || !holdsBlank(value) ? "exact" : "blank";
  if (members.length === 0) return explode && place !== "header" ? "none" : isInBody ? "exact" : "blank";
  if (members.includes(null) && !isInBody) return "undefined";

  if (style === "form" && explode) return (isInBody && Array.isArray(value)) || !members.some(isNested) ? "exact" : nestedSpelling(value);
  if (members.some(isNested) || (members.length === 1 && members[0] === "")) return "undefined";
  if (style === "label" && explode && members.some((member) => String(member).includes("."))) return "undefined";
  const delimiter = DELIMITERS[style] ?? (place === "header" || place === "multipart" ? "," : undefined);
  return delimiter && texts.some((text) => text.includes(delimiter)) ? "ambiguous" : "exact";
}

/** An exploded object may hold lists of plain values, whose name is then repeated. */
function nestedSpelling(value: unknown): Spelling {
  const isPlainList = (member: unknown) => Array.isArray(member) && member.length > 0 && !member.some((item) => item === null || isNested(item));
  return isObject(value) && Object.values(value).filter(isNested).every(isPlainList) ? "exact" : "undefined";
}
