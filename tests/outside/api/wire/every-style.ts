// A description with every style that OpenAPI defines, since the real ones use only a few.
import type { Part } from "./document.ts";

const STRING = { type: "string" };
const FILE = { type: "string", format: "binary" };
const SCALARS = { string: { ...STRING, nullable: true }, number: { type: "number" } };
const COLLECTIONS = {
  list: { type: "array", items: STRING },
  object: { type: "object", properties: { R: { type: "integer" }, "g h": STRING }, additionalProperties: false },
};
const ALL = { ...SCALARS, ...COLLECTIONS };
const WITH_LIST = { type: "object", properties: { tags: COLLECTIONS.list, on: { type: "boolean" } }, additionalProperties: false };
const DEEP = { type: "object", properties: { inner: WITH_LIST, rows: { type: "array", items: COLLECTIONS.object } } };

const exploded = (...styles: string[]) => styles.flatMap((style) => [true, false].map((explode) => ({ style, explode })));
const IN_PAIRS: [Part[], Part][] = [
  [exploded("form"), ALL],
  [[{ style: "form", explode: true }], { WITH_LIST }],
  [["spaceDelimited", "pipeDelimited"].map((style) => ({ style, explode: false })), COLLECTIONS],
  [[{ style: "deepObject", explode: true }], { DEEP }],
];
const STYLES: Record<string, [Part[], Part][]> = {
  path: [[exploded("simple", "label", "matrix"), ALL]],
  query: [...IN_PAIRS, [[{ allowReserved: true }], { STRING }]],
  header: [[exploded("simple"), ALL]],
  cookie: [[[{ style: "form", explode: false }], ALL]],
};

const combinations = (rows: [Part[], Part][]) =>
  rows.flatMap(([styles, schemas]) => styles.flatMap((style) => Object.values(schemas).map((schema) => ({ style, schema }))));

export function everyStyle(): Part {
  const paths: Part = {};
  const add = (item: Part, tail = "") => (paths[`/case${Object.keys(paths).length}${tail}`] = item);
  const addParameter = (place: string, written: Part) => {
    const parameters = [{ name: place === "query" ? "page[size]" : "value", in: place, required: place === "path", ...written }];
    add({ get: { parameters }, delete: { parameters } }, place === "path" ? "/{value}/end" : "");
  };
  const addBody = (type: string, properties: Part, encoding: Part) =>
    add({ post: { requestBody: { required: true, content: { [type]: { schema: { type: "object", properties }, encoding } } } } });

  for (const [place, rows] of Object.entries(STYLES)) {
    for (const { style, schema } of combinations(rows)) addParameter(place, { ...style, schema });
    addParameter(place, { content: { "application/json": { schema: DEEP } } });
  }
  for (const { style, schema } of combinations(IN_PAIRS)) addBody("application/x-www-form-urlencoded", { value: schema }, { value: style });
  addBody("application/x-www-form-urlencoded", ALL, {});
  addBody("multipart/form-data", { ...ALL, file: FILE, files: { type: "array", items: FILE } }, {});
  addBody("multipart/form-data", { list: COLLECTIONS.list, file: FILE }, { list: { style: "form", explode: false } });
  return { openapi: "3.0.3", info: { title: "Every style", version: "1" }, paths };
}
