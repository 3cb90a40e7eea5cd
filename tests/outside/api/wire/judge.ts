// Asks Ajv whether a schema of a description accepts a value.
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import type { Part } from "./document.ts";

const LIMITS = `type enum const required format pattern minLength maxLength minItems maxItems uniqueItems minProperties
  maxProperties minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`.split(/\s+/);

export function accepts(schema: Part, value: unknown): boolean {
  const ajv = new Ajv2020({ strict: false, logger: false, inlineRefs: false, validateSchema: false, code: { optimize: false } });
  formats.default(ajv);
  return ajv.validate(standalone(schema), value);
}

/** The same schema in JSON Schema 2020-12, with references in place of cycles. */
function standalone(root: Part): Part {
  const $defs: Record<string, Part> = {};
  const ids = new Map<Part, number>();

  function refer(schema: Part | boolean): Part | boolean {
    if (typeof schema === "boolean") return schema;
    if (!ids.has(schema)) {
      ids.set(schema, ids.size);
      $defs[ids.get(schema)!] = convert(schema);
    }
    return { $ref: `#/$defs/${ids.get(schema)}` };
  }

  function convert(schema: Part): Part {
    const result: Part = {};
    for (const [keyword, part] of Object.entries(schema)) {
      if (LIMITS.includes(keyword)) result[keyword] = part;
      if (["items", "additionalProperties", "not", "if", "then", "else"].includes(keyword)) result[keyword] = refer(part);
      if (["allOf", "anyOf", "oneOf", "prefixItems"].includes(keyword)) result[keyword] = part.map(refer);
      if (keyword === "properties") result[keyword] = Object.fromEntries(Object.entries<Part>(part).map(([name, field]) => [name, refer(field)]));
    }
    for (const [flag, bound] of [["exclusiveMinimum", "minimum"], ["exclusiveMaximum", "maximum"]]) {
      if (typeof result[flag] === "boolean") result[flag] = result[flag] ? result[bound] : undefined;
    }
    return schema.nullable ? { anyOf: [result, { type: "null" }] } : result;
  }

  return { allOf: [refer(root)], $defs };
}
