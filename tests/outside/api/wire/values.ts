// Random values that a schema of the original description accepts.
import { isDeepStrictEqual } from "node:util";
import type { Part } from "./document.ts";
import type { Random } from "./random.ts";
import { bounds, number, text } from "./scalars.ts";

const TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"];
/** Below this depth a value has only what it must have. */
const MAX_DEPTH = 7;
const ATTEMPTS = 20;

/** Every schema that `schema` includes or offers for the same value, itself among them. */
export function variants(schema: Part): Part[] {
  return [schema, ...[...(schema.allOf ?? []), ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap(variants)];
}

/** The fields that an object's schema names, in any of its variants. */
export function namedFields(schema: Part): Map<string, Part> {
  return new Map(variants(schema).flatMap((part) => Object.entries<Part>(part.properties ?? {})));
}

export class Values {
  readonly #random: Random;
  /** The chance that an optional field is given. */
  readonly #density: number;
  #keys = 0;

  constructor(random: Random, density: number) {
    this.#random = random;
    this.#density = density;
  }

  /** A value that all of `schemas` accept, or undefined if none was found. */
  of(schemas: Part[], depth = 0): unknown {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (schemas.every((schema) => schema.nullable && !schema.enum) && schemas.length > 0 && this.#random.chance(0.2)) return null;
      const value = this.#meeting(schemas.flatMap((schema) => this.#choose(schema)), depth);
      if (value !== undefined) return value;
    }
  }

  /** The schemas that apply once a branch of each choice is picked. */
  #choose(schema: Part): Part[] {
    // Some generators write null as a branch that says nothing but `nullable`.
    const picked = [schema.anyOf, schema.oneOf]
      .filter((branches) => branches?.length)
      .map((branches) => this.#random.pick<Part>(branches))
      .map((branch) => (isDeepStrictEqual(branch, { nullable: true }) ? { type: "null" } : branch));
    const { propertyName, mapping = {} } = schema.discriminator ?? {};
    const tags = Object.keys(mapping).filter((tag) => picked.includes(mapping[tag]));
    const tagged = tags.length > 0 ? [{ required: [propertyName], properties: { [propertyName]: { enum: tags } } }] : [];
    return [schema, ...tagged, ...[...(schema.allOf ?? []), ...picked].flatMap((part) => this.#choose(part))];
  }

  #meeting(parts: Part[], depth: number): unknown {
    const typed = parts.filter((part) => part.type).map((part) => [part.type, ...(part.nullable ? ["null"] : [])].flat());
    const allows = (type: string) => typed.every((types) => types.includes(type) || (type === "integer" && types.includes("number")));

    const lists: unknown[][] = parts.flatMap((part) => ("const" in part ? [[part.const]] : part.enum ? [part.enum] : []));
    if (lists.length > 0) {
      return this.#random.pick(lists[0].filter((choice) => lists.every((list) => list.includes(choice)) && (choice !== null || allows("null"))));
    }
    const implied = parts.some((part) => part.properties) ? ["object"] : parts.some((part) => part.items) ? ["array"] : TYPES;
    const types = (typed.length > 0 ? TYPES : implied).filter(allows);
    // OpenAPI 3.0 gives a schema without a type no null unless it says so.
    const isNullable = types.includes("null") && typed.length > 0;
    if (isNullable && (types.length === 1 || this.#random.chance(0.2))) return null;

    const type = this.#random.pick(types.filter((type) => type !== "null"));
    if (type === "string") return text(parts, this.#random);
    if (type === "integer" || type === "number") return number(parts, type === "integer", this.#random);
    if (type === "boolean") return this.#random.chance(0.5);
    if (type === "array") return this.#list(parts, depth);
    if (type === "object") return this.#object(parts, depth);
  }

  #list(parts: Part[], depth: number): unknown[] | undefined {
    const [least, most] = bounds(parts, "minItems", "maxItems");
    const length = Math.min(most, Math.max(least, depth < MAX_DEPTH ? this.#random.pick([0, 1, 1, 2, 2, 3]) : 0));
    const isUnique = parts.some((part) => part.uniqueItems);
    const items: unknown[] = [];
    while (items.length < length) {
      const item = this.of(parts.flatMap((part) => part.items ?? []), depth + 1);
      if (item === undefined || (isUnique && items.some((earlier) => isDeepStrictEqual(earlier, item)))) break;
      items.push(item);
    }
    return items.length >= least ? items : undefined;
  }

  #object(parts: Part[], depth: number): Record<string, unknown> | undefined {
    const required = new Set<string>(parts.flatMap((part) => part.required ?? []));
    const named = new Set(parts.flatMap((part) => Object.keys(part.properties ?? {})));
    const density = depth < MAX_DEPTH ? this.#density / (1 + depth / 2) : 0;
    const names = [...required, ...[...named].filter((name) => !required.has(name) && this.#random.chance(density))];
    const isMap = named.size === 0 || parts.some((part) => part.additionalProperties);
    const [least, most] = bounds(parts, "minProperties", "maxProperties");
    while (names.length < least || (depth < MAX_DEPTH && this.#random.chance(isMap ? 0.5 : 0.1))) names.push(`extra key/é&${this.#keys++}`);

    const object: Record<string, unknown> = {};
    for (const name of names.slice(0, most)) {
      const schemas = parts.map((part) => part.properties?.[name] ?? part.additionalProperties ?? true);
      const value = schemas.includes(false) ? undefined : this.of(schemas.filter((schema) => schema !== true), depth + 1);
      if (value !== undefined) object[name] = value;
      else if (required.has(name)) return undefined;
    }
    return object;
  }
}
