// Asserts that a request holds every value of a call, unchanged, and nothing else.
import assert from "node:assert/strict";
import { BASE_PATH, type Received } from "../echo.ts";
import type { Body, Call } from "./calls.ts";
import { formField, isForm, isJson, isMultipart, isObject, type Field, type Operation } from "./operations.ts";
import { cutAtEquals, readText, takeValue, type Decode, type Pair } from "./styles.ts";
import { Upload } from "./upload.ts";

/** What RFC 3986 allows in a path and a query. Strict servers refuse anything else. */
const LEGAL = /^([\w\-.~!$&'()*+,;=:@/?]|%[\dA-Fa-f]{2})*$/;
const CLIENT_HEADERS = ["host", "user-agent", "accept", "accept-encoding", "content-type", "content-length", "traceparent"];

const asItIs: Decode = (raw) => raw;
const decodeForm: Decode = (raw) => new URLSearchParams(`value=${raw}`).get("value")!;
const decodeCookie: Decode = (raw) => decodeForm(raw.replaceAll("+", "%2B").replaceAll("&", "%26"));
const decodeHeader: Decode = (raw) => Buffer.from(raw, "latin1").toString();

function pairsOf(text: string, separator: string, decode: Decode): Pair[] {
  const pairs = text === "" ? [] : text.split(separator).map(cutAtEquals);
  return pairs.map(([name, raw]) => ({ name: decode(name), raw }));
}

function assertSame(name: string, found: unknown, given: unknown) {
  assert.deepEqual({ [name]: found }, { [name]: given });
}

function assertPairs(pairs: Pair[], given: [Field, unknown][], decode: Decode) {
  for (const [field, value] of given) assertSame(field.name, takeValue(field, pairs, value, decode), value);
  assert.deepEqual(pairs, [], `nobody gave ${JSON.stringify(pairs)}`);
}

export async function assertArrived(operation: Operation, call: Call, request: Received) {
  const given = (place: string) => call.parameters.filter(([parameter]) => parameter.place === place);
  assert.equal(request.method, operation.method);
  assert.match(request.url, LEGAL);
  const [, path, query = ""] = /^([^?]*)(?:\?(.*))?$/.exec(request.url)!;

  const pieces = (BASE_PATH + operation.path).split(/\{([^}]+)\}/);
  const pattern = pieces.map((piece, index) => (index % 2 ? "([^/]+)" : piece.replaceAll(/[^\w/]/g, "\\$&"))).join("");
  const filled = new RegExp(`^${pattern}$`).exec(path) ?? assert.fail(`${path} is another path`);
  for (const [field, value] of given("path")) {
    const raw = filled[1 + pieces.filter((_, index) => index % 2).indexOf(field.name)];
    assertSame(field.name, readText(field, raw, value, decodeURIComponent), value);
  }
  assertPairs(pairsOf(query, "&", decodeForm), given("query"), decodeForm);

  const headers = { ...request.headers } as Record<string, string>;
  for (const [field, value] of given("header")) {
    const raw = headers[field.name.toLowerCase()] ?? assert.fail(`the header ${field.name} is missing`);
    assertSame(field.name, readText(field, raw, value, decodeHeader), value);
    delete headers[field.name.toLowerCase()];
  }
  const { cookie = "", ...others } = headers;
  assertPairs(pairsOf(cookie, "; ", decodeCookie), given("cookie"), decodeCookie);
  assert.deepEqual(Object.keys(others).filter((name) => !CLIENT_HEADERS.includes(name)), []);

  // Where a body's fields are the arguments, giving none of them stands for both no body and `{}`.
  const isBlank = !call.body || (isObject(call.body.value) && Object.keys(call.body.value).length === 0);
  const mustSend = call.body && operation.bodyRequired && isJson(call.body.media);
  if (isBlank && !mustSend && request.body.length === 0) return;
  await assertBody(operation, call.body ?? assert.fail(`nobody gave the body ${request.body}`), request);
}

async function assertBody(operation: Operation, { media, value }: Body, { headers, body }: Received) {
  const type = headers["content-type"] ?? "";
  if (value instanceof Upload) return assert.deepEqual(body, value.bytes);
  if (isJson(media)) {
    assert.match(type, /json$/);
    assert.ok(operation.media.some((offer) => offer.type === type || offer.type === "*/*"), `${type} is not offered`);
    return assert.deepEqual(JSON.parse(body.toString()), value);
  }
  assert.equal(type.split(";")[0], media.type);
  if (!isForm(media)) return assert.equal(body.toString(), value);

  const fields = Object.entries(value as object).map(([name, member]): [Field, unknown] => [formField(media, name, member), member]);
  if (!isMultipart(media)) {
    assert.match(body.toString(), LEGAL);
    return assertPairs(pairsOf(body.toString(), "&", decodeForm), fields, decodeForm);
  }
  const parts: Pair[] = [];
  for (const [name, part] of await new Response(body, { headers: { "content-type": type } }).formData()) {
    parts.push({ name, raw: typeof part === "string" ? part : new Upload(Buffer.from(await part.arrayBuffer()), part.name, part.type) });
  }
  assertPairs(parts, fields, asItIs);
}
