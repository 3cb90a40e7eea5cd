// Every tool's published schema is portable, and a call that follows it is accepted.
import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import type { Api, Arguments } from "./client.ts";
import type { Echo } from "./echo.ts";
import { generate, type Schema } from "./generate.ts";

const KEYWORDS = new Set(
  `type enum anyOf properties required additionalProperties items description default format pattern minLength
   maxLength minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`.split(/\s+/),
);

function assertPortable(schema: any, where: string) {
  assert.equal(typeof schema, "object", where);
  for (const keyword of Object.keys(schema)) assert.ok(KEYWORDS.has(keyword), `${where} has ${keyword}`);
  assert.ok(!Array.isArray(schema.type) && schema.type !== "null" && schema.default !== null, `${where} has a null`);
  assert.ok((schema.enum ?? []).every((choice: unknown) => typeof choice === "string"), `${where} offers more than strings`);
  assert.doesNotMatch(schema.format ?? "", /int|binary|float|double/, where);
  if (schema.pattern) new RegExp(schema.pattern, "u");
  if (schema.type === "array") assertPortable(schema.items, `${where}[]`);
  for (const name of schema.required ?? []) assert.ok(name in schema.properties, `${where} requires unknown ${name}`);
  for (const [name, field] of Object.entries(schema.properties ?? {})) assertPortable(field, `${where}.${name}`);
  for (const branch of schema.anyOf ?? []) assertPortable(branch, where);
  if (typeof schema.additionalProperties === "object") assertPortable(schema.additionalProperties, `${where}.*`);
}

export async function checkPublished(api: Api, echo: Echo) {
  const ajv = new Ajv2020();
  const whole = await api.operations();
  for (const { name, inputSchema } of await api.tools()) {
    assert.ok(Buffer.byteLength(JSON.stringify(inputSchema)) <= 4500, `${name} is too large for Codex`);
    assertPortable(inputSchema, name);
  }
  for (const { name, description, inputSchema, outputSchema, annotations } of whole) {
    assert.match(name, /^[\w-]{1,48}$/);
    assert.ok(ajv.validateSchema(inputSchema), `${name}: ${ajv.errorsText()}`);
    assert.ok(inputSchema.type === "object" && !("anyOf" in inputSchema) && !outputSchema, name);
    for (const argument of Object.keys(inputSchema.properties ?? {})) assert.match(argument, /^[\w.-]{1,64}$/);
    assertPortable(inputSchema, name);

    const [method, template] = description!.split("\n").at(-1)!.split(" ");
    assert.equal(annotations?.readOnlyHint, ["GET", "HEAD", "OPTIONS", "QUERY"].includes(method), name);
    const listed = inputSchema.properties ?? {};
    assert.ok("response_fields" in listed && ("response_offset" in listed || (annotations?.readOnlyHint && "offset" in listed)), name);
    const path = new RegExp(`^/base${template.replaceAll(/\{[^}]+\}/g, "[^/?{}]+")}(\\?|$)`);
    for (const full of [false, true]) {
      const { texts, structured } = await api.result(name, generate(inputSchema as Schema, full) as Arguments);
      assert.deepEqual([texts.length, JSON.parse(texts[0]).status, structured], [1, 200, undefined], name);
      const [seen, ...more] = echo.take();
      assert.deepEqual([seen.method, more], [method, []], name);
      assert.match(seen.url, path, name);
      if (seen.headers["content-type"]?.endsWith("json")) JSON.parse(seen.body.toString());
    }
  }
}
