// Every operation of every real description: listed, portable, and callable.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Ajv2020 } from "ajv/dist/2020.js";
import { connect, type Arguments } from "./client.ts";
import { generate, type Schema } from "./generate.ts";

const FOLDER = `${process.env.SHARED}/openapi`;
const KEYWORDS = new Set(
  `type enum anyOf properties required additionalProperties items description default format pattern minLength
   maxLength minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`.split(/\s+/),
);

const echo = createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
  void text(request).then((body) => {
    const seen = { method: request.method, url: request.url, type: request.headers["content-type"], body };
    response.writeHead(200, { "content-type": "application/json" }).end("{}");
    requests.push(seen);
  });
}).listen(0, "127.0.0.1");
const requests: { method?: string; url?: string; type?: string; body: string }[] = [];
await once(echo, "listening");
after(() => echo.close());
const base = `http://127.0.0.1:${(echo.address() as AddressInfo).port}/base`;

function assertPortable(schema: any, where: string) {
  assert.equal(typeof schema, "object", where);
  for (const keyword of Object.keys(schema)) assert.ok(KEYWORDS.has(keyword), `${where} has ${keyword}`);
  assert.ok(!Array.isArray(schema.type) && schema.type !== "null" && schema.default !== null, `${where} has a null`);
  assert.ok(!schema.enum?.includes(null), `${where} offers null`);
  assert.doesNotMatch(schema.format ?? "", /int|binary|float|double/, where);
  if (schema.pattern) new RegExp(schema.pattern, "u");
  if (schema.type === "array") assertPortable(schema.items, `${where}[]`);
  for (const name of schema.required ?? []) assert.ok(name in schema.properties, `${where} requires unknown ${name}`);
  for (const [name, field] of Object.entries(schema.properties ?? {})) assertPortable(field, `${where}.${name}`);
  for (const branch of schema.anyOf ?? []) assertPortable(branch, where);
  if (typeof schema.additionalProperties === "object") assertPortable(schema.additionalProperties, `${where}.*`);
}

const sources = readFileSync(`${FOLDER}/SOURCES.tsv`, "utf8").trim().split("\n").slice(1);
assert.ok(sources.length > 0);

for (const columns of sources.map((line) => line.split("\t"))) {
  const [file, operations] = [columns[0], Number(columns.at(-1))];

  test(`${file}: all ${operations} operations`, async (t) => {
    const api = await connect(t, ["--openapi", `${FOLDER}/${file}`, "--base-url", base, "--allow-writes", "--menu", "all"]);
    const tools = await api.tools();
    assert.equal(new Set(tools.map((tool) => tool.name)).size, operations);

    const ajv = new Ajv2020();
    for (const { name, description, inputSchema, outputSchema, annotations } of tools) {
      assert.match(name, /^[\w-]{1,48}$/);
      assert.ok(ajv.validateSchema(inputSchema), `${name}: ${ajv.errorsText()}`);
      assert.ok(inputSchema.type === "object" && !("anyOf" in inputSchema) && !outputSchema, name);
      for (const argument of Object.keys(inputSchema.properties ?? {})) assert.match(argument, /^[\w.-]{1,64}$/);
      assertPortable(inputSchema, name);

      const [method, template] = description!.split("\n").at(-1)!.split(" ");
      assert.equal(annotations?.readOnlyHint, ["GET", "HEAD", "OPTIONS", "QUERY"].includes(method), name);
      const path = new RegExp(`^/base${template.replaceAll(/\{[^}]+\}/g, "[^/?{}]+")}(\\?|$)`);
      for (const full of [false, true]) {
        await api.call(name, generate(inputSchema as Schema, full) as Arguments);
        const [seen, ...more] = requests.splice(0);
        assert.deepEqual([seen.method, more], [method, []], name);
        assert.match(seen.url!, path, name);
        if (seen.type?.endsWith("json")) JSON.parse(seen.body);
      }
    }
  });

  test(`${file}: the default menu fits and only reads`, async (t) => {
    const tools = await (await connect(t, ["--openapi", `${FOLDER}/${file}`, "--base-url", base])).tools();
    assert.ok(tools.length <= 40 && JSON.stringify(tools).length <= 102_000);
    assert.ok(tools.every((tool) => tool.annotations?.readOnlyHint));
  });
}
