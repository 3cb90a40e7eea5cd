// What a description says about each request, in the same terms for Swagger and OpenAPI.
import type { Part } from "./document.ts";

export type Place = "path" | "query" | "header" | "cookie" | "form" | "multipart";

/** A parameter or a form's field, and how its value is written. The style `json` stands for JSON text. */
export type Field = { name: string; place: Place; style: string; explode: boolean; allowReserved: boolean };
export type Parameter = Field & { required: boolean; schema: Part };
export type Media = { type: string; schema: Part; encoding: Part; examples: unknown[] };
export type Operation = {
  method: string;
  path: string;
  reads: boolean;
  parameters: Parameter[];
  media: Media[];
  /** Undefined where the description does not say. */
  bodyRequired?: boolean;
};

const READS = ["get", "head", "options", "query"];
const METHODS = [...READS, "post", "put", "patch", "delete", "trace"];
const COLLECTION_STYLES: Part = { csv: "form", multi: "form", ssv: "spaceDelimited", tsv: "tabDelimited", pipes: "pipeDelimited" };

export function operationsOf(document: Part): Operation[] {
  const schemes = Object.values<Part>(document.components?.securitySchemes ?? document.securityDefinitions ?? {});
  const credentials = [{ in: "header", name: "Authorization" }, ...schemes];
  const isSame = (one: Part, other: Part) => one.in === other.in && one.name === other.name;

  return Object.entries<Part>(document.paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => {
      const { parameters: own = [], requestBody, consumes = document.consumes ?? ["application/json"] } = item[method];
      const inherited = (item.parameters ?? []).filter((shared: Part) => !own.some((part: Part) => isSame(part, shared)));
      const declared: Part[] = [...inherited, ...own].filter((part) => !credentials.some((key) => isSame(part, key)));
      const body = declared.find((part) => part.in === "body");
      const content = body ? consumes.map((type: string) => [type, body]) : Object.entries(requestBody?.content ?? {});
      return {
        method: method.toUpperCase(),
        path,
        reads: READS.includes(method),
        parameters: declared.filter((part) => part !== body).map(parameter),
        media: content.map(media),
        bodyRequired: (body ?? requestBody)?.required,
      };
    }),
  );
}

function parameter(part: Part): Parameter {
  const [content] = Object.values<Part>(part.content ?? {});
  const isSwagger = !content && !part.schema;
  const swaggerStyle = part.in === "query" ? COLLECTION_STYLES[part.collectionFormat ?? "csv"] : "simple";
  const written = isSwagger ? { style: swaggerStyle, explode: part.collectionFormat === "multi" } : part;
  return {
    ...field(part.name, part.in, content ? { style: "json" } : written),
    required: part.in === "path" || part.required === true,
    schema: isSwagger ? { ...part, required: undefined } : (content ?? part).schema,
  };
}

function media([type, { schema = {}, encoding = {}, example, examples = {} }]: [string, Part]): Media {
  const named = Object.values<Part>(examples).map((entry) => entry.dataValue ?? entry.value);
  const all = [example, ...named, schema.example, ...(schema.examples ?? [])];
  return { type, schema, encoding, examples: all.filter((value) => value !== undefined) };
}

function field(name: string, place: Place, written: Part): Field {
  const style = written.style ?? (place === "path" || place === "header" ? "simple" : "form");
  return { name, place, style, explode: written.explode ?? style === "form", allowReserved: written.allowReserved ?? false };
}

export const isMultipart = (media: Media) => media.type === "multipart/form-data";
export const isForm = (media: Media) => media.type === "application/x-www-form-urlencoded" || isMultipart(media);
export const isJson = (media: Media) => /json$|^\*\/\*$/.test(media.type);

/** A form's field. Where the description gives no style, an object is JSON text. */
export function formField(media: Media, name: string, value: unknown): Field {
  const written = media.encoding[name] ?? {};
  const isStyled = "style" in written || "explode" in written;
  const isText = !isStyled && (isObject(value) || written.contentType === "application/json");
  return field(name, isMultipart(media) ? "multipart" : "form", isText ? { style: "json" } : written);
}

/** True of a JSON object, and not of a list or a file. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
