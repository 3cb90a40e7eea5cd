// The real descriptions, which are not part of the repository. The suite's script sets SHARED.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const FOLDER = `${process.env.SHARED}/openapi`;
const rows = readFileSync(`${FOLDER}/SOURCES.tsv`, "utf8").trim().split("\n").slice(1);
assert.ok(rows.length > 0);

export const SOURCES = rows
  .map((row) => row.split("\t"))
  .map((columns) => ({ file: columns[0], path: `${FOLDER}/${columns[0]}`, operations: Number(columns.at(-1)) }));
