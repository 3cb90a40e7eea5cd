// Reads a description into one graph of objects, in which every `$ref` has become its target.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";

/** Any part of a description. It may contain itself. */
export type Part = Record<string, any>;

export function load(path: string): Part {
  const files = new Map<string, Part>();
  const linked = new Set<Part>();

  function read(file: string): Part {
    if (!files.has(file)) {
      const text = readFileSync(file, "utf8");
      files.set(file, file.endsWith(".json") ? JSON.parse(text) : parse(text, { uniqueKeys: false }));
    }
    return files.get(file)!;
  }

  function link(part: any, file: string): any {
    if (typeof part !== "object" || part === null || linked.has(part)) return part;
    if (typeof part.$ref === "string") {
      const [relative, pointer = ""] = part.$ref.split("#");
      const home = relative ? resolve(dirname(file), relative) : file;
      const keys: string[] = decodeURIComponent(pointer).split("/").slice(1);
      return link(keys.reduce((owner, key) => owner[key.replaceAll("~1", "/").replaceAll("~0", "~")], read(home)), home);
    }
    linked.add(part);
    // A discriminator's mapping holds references without the `$ref` around them.
    const mapping = part.discriminator?.mapping ?? {};
    for (const tag of Object.keys(mapping)) mapping[tag] = { $ref: mapping[tag] };
    for (const key of Object.keys(part)) part[key] = link(part[key], file);
    return part;
  }

  return link(read(path), path);
}
