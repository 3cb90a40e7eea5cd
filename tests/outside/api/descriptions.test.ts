// Every operation of every real description: listed, portable, and sent as the caller gave it.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { describe, test } from "node:test";
import { connect } from "./client.ts";
import { startEcho } from "./echo.ts";
import { checkPublished } from "./published.ts";
import { SOURCES } from "./sources.ts";
import { checkWire, emptyTally, type Tally } from "./wire/check.ts";

/** A small description gets more calls of each operation than a large one. */
const CALLS_PER_DESCRIPTION = 300;
const AT_LEAST: Tally = { operations: 2800, calls: 7000, refusals: 10, examples: 20, values: 50_000, nulls: 800, blanks: 1200, files: 50 };

const total = emptyTally();
const kinds = Object.keys(total) as (keyof Tally)[];
const largestFirst = SOURCES.toSorted((one, other) => statSync(other.path).size - statSync(one.path).size);

// Most of the time goes into building schemas, so the checks of a description share one server.
describe("real descriptions", { concurrency: availableParallelism() }, () => {
  for (const { file, path, operations } of largestFirst) {
    test(`${file}: all ${operations} operations`, async (t) => {
      const echo = await startEcho(t);
      const api = await connect(t, ["--openapi", path, "--base-url", echo.base, "--allow-writes", "--menu", "all"]);
      assert.equal(new Set((await api.operations()).map((tool) => tool.name)).size, operations);

      const tally = await checkWire(api, echo, path, Math.min(20, Math.ceil(CALLS_PER_DESCRIPTION / operations) + 1));
      assert.equal(tally.operations, operations);
      for (const kind of kinds) total[kind] += tally[kind];
      await checkPublished(api, echo);
    });

    test(`${file}: the default menu fits and only reads`, async (t) => {
      const tools = await (await connect(t, ["--openapi", path, "--base-url", (await startEcho(t)).base])).tools();
      assert.ok(tools.length <= 40 && JSON.stringify(tools).length <= 102_000);
      assert.ok(tools.every((tool) => tool.annotations?.readOnlyHint));
    });
  }
});

test("enough of every kind of value was checked", (t) => {
  t.diagnostic(JSON.stringify(total));
  for (const kind of kinds) assert.ok(total[kind] >= AT_LEAST[kind], `only ${total[kind]} ${kind}`);
});
