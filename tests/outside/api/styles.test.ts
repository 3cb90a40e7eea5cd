// Random calls in every parameter and form style.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { connect } from "./client.ts";
import { startEcho } from "./echo.ts";
import { checkWire } from "./wire/check.ts";
import { everyStyle } from "./wire/every-style.ts";

test("every style carries every value, or refuses one that it cannot spell", async (t) => {
  const path = `${process.env.SCRATCH}/every-style.json`;
  writeFileSync(path, JSON.stringify(everyStyle()));
  const echo = await startEcho(t);
  const api = await connect(t, ["--openapi", path, "--base-url", echo.base, "--allow-writes", "--menu", "all"]);
  const tally = await checkWire(api, echo, path, 15);
  t.diagnostic(JSON.stringify(tally));
  assert.ok(tally.values >= 1500 && tally.refusals >= 10 && tally.files >= 20);
});
