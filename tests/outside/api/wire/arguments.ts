// Puts a call's values under the argument names that the documentation promises.
import assert from "node:assert/strict";
import type { Arguments } from "../client.ts";
import { usualMedia, type Call } from "./calls.ts";
import type { Part } from "./document.ts";
import { isObject, type Operation } from "./operations.ts";
import { namedFields } from "./values.ts";

const plain = (name: string) => name.split(/[^\w.-]+/).filter(Boolean).join("_");

/** `listed` holds the tool's published arguments. */
export function argumentsOf(operation: Operation, call: Call, listed: Record<string, Part>): Arguments {
  const taken = new Set<string>();
  function claim(name: string, place: string): string {
    const argument = taken.has(plain(name)) ? `${place}_${plain(name)}` : plain(name);
    taken.add(argument);
    if (argument !== name && argument in listed) {
      assert.ok(listed[argument].description?.endsWith(`Sent as \`${name}\`.`), `${argument} does not say that it is ${name}`);
    }
    return argument;
  }

  const names = new Map(operation.parameters.map((parameter) => [parameter, claim(parameter.name, parameter.place)]));
  for (const name of names.values()) assert.ok(name in listed, `${name} is not an argument`);
  const input: Arguments = Object.fromEntries(call.parameters.map(([parameter, value]) => [names.get(parameter), value]));
  if (!call.body) return input;

  const { media, value } = call.body;
  const fields = new Map([...namedFields(usualMedia(operation)!.schema), ...namedFields(media.schema)]);
  if (!isObject(value) || ("body" in listed && !fields.has("body"))) return { ...input, body: value };

  const others: Arguments = {};
  for (const [name, member] of Object.entries(value)) {
    if (fields.has(name)) input[claim(name, "body")] = member;
    else others[name] = member;
  }
  return Object.keys(others).length > 0 ? { ...input, other_fields: others } : input;
}
