// How well operation search finds what a request means. The requests are model-written and
// model-labelled. The weights were tuned on one set; the other is over other descriptions.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { connect } from "./client.ts";

/** The least shares of requests whose operation comes first, and is in the answer at all. */
const FLOORS = { tuning: [0.52, 0.92], "held-out": [0.5, 0.88] };

for (const [set, [leastFirst, leastShown]] of Object.entries(FLOORS)) {
  test(`the ${set} requests find their operations`, async (t) => {
    const lines = readFileSync(new URL(`requests-${set}.tsv`, import.meta.url), "utf8").trim().split("\n").slice(1);
    const requests = lines.map((line) => line.split("\t"));
    let [first, shown] = [0, 0];
    for (const [file, rows] of Map.groupBy(requests, (row) => row[0])) {
      // Nothing is called, so nothing needs to listen at the base URL.
      const options = ["--openapi", `${process.env.SHARED}/openapi/${file}`, "--base-url", "http://127.0.0.1:0"];
      const api = await connect(t, [...options, "--allow-writes", "--menu", "search"]);
      for (const [, query, endpoints, asksToDelete] of rows) {
        const { texts, structured } = await api.result("search_operations", { query });
        assert.ok(texts[0].length <= 3000, query);
        const names: string[] = structured.operations.map(({ name }: { name: string }) => name);
        const meant = await Promise.all(
          endpoints.split(" | ").map(async (endpoint) => (await api.call("search_operations", { query: endpoint })).operations[0].name),
        );
        first += Number(meant.includes(names[0]));
        shown += Number(names.some((name) => meant.includes(name)));
        assert.ok(asksToDelete === "yes" || !structured.operations[0]?.endpoint.startsWith("DELETE"), query);
      }
    }
    t.diagnostic(`of ${requests.length}: ${first} first, ${shown} in the answer`);
    assert.ok(first >= leastFirst * requests.length && shown >= leastShown * requests.length);
  });
}
