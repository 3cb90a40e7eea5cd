// Random calls of an operation, in the API's own terms.
import assert from "node:assert/strict";
import { formField, isForm, isJson, isMultipart, isObject, type Field, type Media, type Operation, type Parameter } from "./operations.ts";
import type { Random } from "./random.ts";
import { spelling } from "./spelling.ts";
import { isBinary, Upload } from "./upload.ts";
import { namedFields, Values } from "./values.ts";

export type Body = { media: Media; value: unknown };
export type Call = { parameters: [Parameter, unknown][]; body?: Body };

const ATTEMPTS = 200;

/** The media type that is sent when the call has no file. */
export function usualMedia({ media }: Operation): Media | undefined {
  return media.find(isJson) ?? media.find((offer) => isForm(offer) && !isMultipart(offer)) ?? media[0];
}

/** `density` is the chance that something optional is given. With `keepsAll`, values that have no exact spelling stay in. */
export function randomCall(operation: Operation, random: Random, density: number, keepsAll: boolean): Call {
  const values = new Values(random, density);
  const keeps = (field: Field, value: unknown) => {
    const verdict = spelling(field, value);
    return verdict === "exact" || (keepsAll && verdict !== "undefined");
  };
  function find<T>(what: string, make: () => T | undefined): T {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const made = make();
      if (made !== undefined) return made;
    }
    assert.fail(`found no value for ${what} of ${operation.method} ${operation.path}`);
  }

  const parameters = operation.parameters
    .filter((parameter) => parameter.required || random.chance(density))
    .flatMap((parameter): Call["parameters"] => {
      const make = () => {
        const value = values.of([parameter.schema]);
        return value !== undefined && keeps(parameter, value) ? value : undefined;
      };
      const value = parameter.required ? find(parameter.name, make) : make();
      return value === undefined ? [] : [[parameter, value]];
    });

  const usual = usualMedia(operation);
  if (!usual || (operation.bodyRequired === false && random.chance(0.1))) return { parameters };
  if (isBinary(usual.schema)) return { parameters, body: { media: usual, value: Upload.random(random) } };

  // JSON cannot carry a file, so a call with one goes as the multipart form that is offered beside it.
  const multipart = operation.media.find(isMultipart);
  const files = [...namedFields(multipart?.schema ?? {})].filter(([, schema]) => isBinary(schema.items ?? schema));
  const body = find("the body", () => {
    const media = files.length > 0 && random.chance(0.5) ? multipart! : usual;
    const value = values.of([media.schema]);
    if (!isObject(value)) return value === undefined || value === null ? undefined : { media, value };

    const given = files.filter(([name]) => name in value);
    for (const [name, schema] of given) {
      value[name] = schema.items ? [Upload.random(random), Upload.random(random)] : Upload.random(random);
    }
    const sent = given.length > 0 ? multipart! : usual;
    const isKept = ([name, member]: [string, unknown]) => keeps(formField(sent, name, member), member);
    if (sent !== media || !isForm(sent)) return sent === media ? { media, value } : undefined;
    const required = new Set([media.schema, ...(media.schema.allOf ?? [])].flatMap((part) => part.required ?? []));
    const entries = Object.entries(value);
    if (entries.some((entry) => required.has(entry[0]) && !isKept(entry))) return undefined;
    return { media, value: Object.fromEntries(entries.filter(isKept)) };
  });
  return { parameters, body };
}
