// Values that satisfy a published schema.
export type Schema = {
  type?: string;
  description?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;
};

/** Tried in turn against a pattern. */
const TEXTS = ["a b/é&=?", "abc", "123", "abcdef", "ABC", "12:30", "1.5", "1h", "#abcdef", "text/plain", "attachment://a.png"];

/** The first value of an enum that holds more than strings, which is published as prose. */
const FIRST_CHOICE = /(?:One of:|Must be) (-?\d+(?:\.\d+)?|true|false|"(?:[^"\\]|\\.)*")[,.](?: |$)/g;

/** With `full`, optional properties are filled in too. */
export function generate(schema: Schema, full: boolean): unknown {
  if (schema.enum) return schema.enum.find((choice) => choice !== "") ?? "";
  // The API's own prose comes first, and may use the same words.
  const choice = schema.type === "string" ? undefined : [...(schema.description ?? "").matchAll(FIRST_CHOICE)].at(-1);
  if (choice) return JSON.parse(choice[1]);
  if (schema.anyOf) return generate({ ...schema, anyOf: undefined, ...schema.anyOf[0] }, full);
  switch (schema.type) {
    case "object": {
      const wanted = Object.entries(schema.properties ?? {}).filter(([name]) => full || schema.required?.includes(name));
      return Object.fromEntries(wanted.map(([name, property]) => [name, generate(property, full)]));
    }
    case "array": {
      const length = Math.min(schema.maxItems ?? Infinity, Math.max(schema.minItems ?? 0, 1));
      return Array.from({ length }, () => generate(schema.items ?? {}, full));
    }
    case "integer":
    case "number": {
      const least = schema.minimum ?? (schema.exclusiveMinimum ?? -Infinity) + 1;
      const most = schema.maximum ?? (schema.exclusiveMaximum ?? Infinity) - 1;
      return Math.min(most, Math.max(least, schema.multipleOf ?? 1));
    }
    case "boolean":
      return true;
    default: {
      const sized = TEXTS.map((text) => text.padEnd(schema.minLength ?? 0, text).slice(0, schema.maxLength));
      const text = sized.find((text) => new RegExp(schema.pattern ?? "", "u").test(text));
      if (text === undefined) throw new Error(`no sample text matches ${schema.pattern}`);
      return text;
    }
  }
}
