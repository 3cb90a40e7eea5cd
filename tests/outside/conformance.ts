// Judges a run of the conformance suite more strictly than its exit status does: each scenario
// must have run, passed a check, and raised neither a failure nor a warning.
//
//   conformance list --requirements REVISION | node conformance.ts RESULTS COUNT [UNSCORED...]
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";

type Check = { id: string; status: string; errorMessage?: string };

const [results, count, ...unscored] = process.argv.slice(2);
const serverSection = /^Server scenarios.*\n((?: {2}- .*\n)+)/m.exec(readFileSync(0, "utf8"))?.[1] ?? "";
const scored = Array.from(serverSection.matchAll(/- (.*)/g), ([, name]) => name);
assert.equal(scored.length, Number(count), "the number of scored scenarios");

function faultsOf(scenario: string): string[] {
  const folder = readdirSync(results).find((name) => new RegExp(`^server-${scenario}-\\d{4}-\\d\\d-\\d\\dT`).test(name));
  if (!folder) return ["did not run"];
  const checks: Check[] = JSON.parse(readFileSync(`${results}/${folder}/checks.json`, "utf8"));
  const faults = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
  if (faults.length) return faults.map(({ id, status, errorMessage }) => `${status} ${id}: ${errorMessage}`);
  return checks.some(({ status }) => status === "SUCCESS") ? [] : ["passed no check"];
}

let failed = 0;
for (const scenario of [...scored, ...unscored]) {
  const faults = faultsOf(scenario);
  for (const fault of faults) console.log(`${scenario}: ${fault}`);
  if (faults.length) failed += 1;
}
console.log(`conformance: ${scored.length + unscored.length - failed} passed, ${failed} failed`);
process.exitCode = failed ? 1 : 0;
