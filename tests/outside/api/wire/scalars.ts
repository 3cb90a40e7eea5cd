// Strings and numbers that meet every one of several schemas, and that are easy to get wrong on the wire.
import type { Part } from "./document.ts";
import type { Random } from "./random.ts";

const AWKWARD = [
  ...["a b/é&=?%+,", "", "x", "100%25", "a|b[0];c:d", '"quoted" \\ {braces}', "日本語 🦀 #1", " padded ", "two\nlines\r\n\tmore"],
  // These look like values of other types.
  ...["null", "true", "007", "1.10", "12345678901234567891", "[1]", '{"a":1}'],
];
/** For patterns that none of the above matches. */
const PLAIN = ["abc", "a-b_c", "0", "123", "abcdef", "#abcdef", "1.5h", "a.example"];
const UUID = "3f2b8c1e-9d4a-4e6f-8b7a-0c1d2e3f4a5b";
const FORMATTED: Record<string, string[]> = {
  uuid: [UUID],
  date: ["2024-02-29"],
  "date-time": ["2024-02-29T23:59:59Z", "2024-02-29T12:00:00.120+05:30"],
  email: ["a+b@example.com"],
  uri: ["https://example.com/a%20b?c=d&e=f+g#h"],
  byte: ["+/8=", "aGk="],
  duration: ["PT5M"],
};
const INTEGERS = [0, 1, -1, 7, 255, 65536, 2 ** 31 - 1, Number.MAX_SAFE_INTEGER];
const FRACTIONS = [0.5, -2.25, 0.1 + 0.2, 1e-7, 1234.5678];

const stated = (parts: Part[], keyword: string) => parts.map((part) => part[keyword]).filter((value) => value !== undefined);

/** The tightest bounds that two keywords, such as `minItems` and `maxItems`, set. */
export function bounds(parts: Part[], least: string, most: string): [number, number] {
  return [Math.max(0, ...stated(parts, least)), Math.min(...stated(parts, most))];
}

/** Undefined if no sample fits. */
export function text(parts: Part[], random: Random): string | undefined {
  const [least, most] = bounds(parts, "minLength", "maxLength");
  const [format] = stated(parts, "format");
  const patterns = stated(parts, "pattern").map((pattern) => new RegExp(pattern, "u"));
  const fitting = (samples: string[]) =>
    samples
      .map((sample) => [...sample.repeat(Math.max(1, least))].slice(0, Math.min(most, Math.max(least, [...sample].length))))
      .filter((characters) => characters.length >= least)
      .map((characters) => characters.join(""))
      .filter((sample) => patterns.every((pattern) => pattern.test(sample)));
  // Whether a format that we do not know allows an empty string is anybody's guess.
  const awkward = fitting(FORMATTED[format] ?? AWKWARD.filter((sample) => sample || !format));
  return random.pick(awkward.length > 2 || format in FORMATTED ? awkward : [...awkward, ...fitting(PLAIN)]);
}

/** Undefined if no sample fits. */
export function number(parts: Part[], isWhole: boolean, random: Random): number | undefined {
  const edges = ["minimum", "maximum"].flatMap((keyword) => stated(parts, keyword)).flatMap((edge) => [edge - 1, edge, edge + 1]);
  const samples = [...INTEGERS, ...edges.filter(Number.isSafeInteger), ...(isWhole ? [] : FRACTIONS)];
  return random.pick(samples.filter((sample) => parts.every((part) => allows(part, sample))));
}

function allows({ minimum = -Infinity, maximum = Infinity, exclusiveMinimum, exclusiveMaximum, multipleOf, format = "" }: Part, value: number) {
  // Before OpenAPI 3.1 an exclusive keyword is a flag on the other one.
  const above = exclusiveMinimum === true ? minimum : typeof exclusiveMinimum === "number" ? exclusiveMinimum : -Infinity;
  const below = exclusiveMaximum === true ? maximum : typeof exclusiveMaximum === "number" ? exclusiveMaximum : Infinity;
  const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(format) ?? [];
  const fitsFormat = !bits || (Math.abs(value) < 2 ** (Number(bits) - (unsigned ? 0 : 1)) && (value >= 0 || !unsigned));
  return value >= minimum && value <= maximum && value > above && value < below && fitsFormat && (!multipleOf || value % multipleOf === 0);
}
