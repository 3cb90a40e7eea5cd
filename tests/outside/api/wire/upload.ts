// A file among the values of a call.
import type { Part } from "./document.ts";
import type { Random } from "./random.ts";
import { variants } from "./values.ts";

export class Upload {
  readonly bytes: Buffer;
  readonly filename?: string;
  readonly type?: string;

  constructor(bytes: Buffer, filename?: string, type?: string) {
    this.bytes = bytes;
    this.filename = filename;
    this.type = type;
  }

  static random(random: Random): Upload {
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const bytes = random.pick([everyByte, Buffer.from("é\r\n--boundary\r\n\n"), Buffer.alloc(0)]);
    return new Upload(bytes, random.pick(["a.txt", "a b;é=%.tar.gz"]), random.pick(["image/png", "text/csv"]));
  }

  /** The argument that stands for this file. */
  toJSON() {
    const isText = Buffer.from(this.bytes.toString()).equals(this.bytes);
    const content = isText ? { content: this.bytes.toString() } : { content: this.bytes.toString("base64"), encoding: "base64" };
    return { ...content, filename: this.filename, content_type: this.type };
  }
}

export function isBinary(schema: Part): boolean {
  return variants(schema).some((part) => part.format === "binary" || part.contentEncoding === "binary");
}
