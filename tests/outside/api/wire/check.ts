// What the caller says is what the API gets. Values and examples come from the original description,
// and each request is read back by the code in this folder, which shares nothing with the server.
import assert from "node:assert/strict";
import type { Api } from "../client.ts";
import type { Echo } from "../echo.ts";
import { argumentsOf } from "./arguments.ts";
import { assertArrived } from "./arrival.ts";
import { randomCall, usualMedia, type Call } from "./calls.ts";
import { load, type Part } from "./document.ts";
import { accepts } from "./judge.ts";
import { formField, isForm, isObject, operationsOf, type Operation } from "./operations.ts";
import { Random } from "./random.ts";
import { spelling } from "./spelling.ts";
import { Upload } from "./upload.ts";

/** Set SEED to try other values. */
const SEED = process.env.SEED ?? "toolrack";
const DENSITIES = [0.9, 0.3];
/** How often a call may keep values that the wire cannot carry. */
const UNSPELLABLE_CHANCE = 0.15;
const FAULTS_SHOWN = 8;

export const emptyTally = () => ({ operations: 0, calls: 0, refusals: 0, examples: 0, values: 0, nulls: 0, blanks: 0, files: 0 });
export type Tally = ReturnType<typeof emptyTally>;

function count(value: unknown, tally: Tally) {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).forEach((member) => count(member, tally));
  if (value !== undefined) tally.values++;
  if (value === null) tally.nulls++;
  if (value === "") tally.blanks++;
  if (value instanceof Upload) tally.files++;
}

/** What must arrive, or undefined if the call must be refused. */
function expected(operation: Operation, { parameters, body }: Call): Call | undefined {
  const fields = body && isForm(body.media) && isObject(body.value) ? Object.entries(body.value) : [];
  if (fields.some(([name, value]) => spelling(formField(body!.media, name, value), value) !== "exact")) return undefined;
  const isTaken = parameters.every(([parameter, value]) => {
    const verdict = spelling(parameter, value);
    return verdict === "exact" || (verdict !== "ambiguous" && operation.reads && !parameter.required);
  });
  return isTaken ? { parameters: parameters.filter(([parameter, value]) => spelling(parameter, value) !== "none"), body } : undefined;
}

function exampleCalls(operation: Operation, random: Random): Call[] {
  const examples = operation.media.flatMap(({ schema, examples }) => examples.filter((example) => accepts(schema, example)));
  return [...new Set(examples)].map((value) => ({ ...randomCall(operation, random, 0, false), body: { media: usualMedia(operation)!, value } }));
}

/** Calls every operation of the description at `path` `rounds` times, not counting calls that must be refused. */
export async function checkWire(api: Api, echo: Echo, path: string, rounds: number): Promise<Tally> {
  // A tool's description ends in its method and path.
  const tools = new Map((await api.operations()).map((tool) => [tool.description!.split("\n").at(-1), tool]));
  const tally = emptyTally();
  const faults: string[] = [];

  for (const operation of operationsOf(load(path))) {
    const endpoint = `${operation.method} ${operation.path}`;
    const tool = tools.get(endpoint) ?? assert.fail(`${endpoint} is not served`);
    const random = new Random(`${SEED} ${endpoint}`);

    /** False if the call was rightly refused. */
    async function check(call: Call, arrival: Call | undefined): Promise<boolean> {
      let input;
      try {
        input = argumentsOf(operation, call, tool.inputSchema.properties as Part);
        await (arrival ? api.call(tool.name, input) : api.refusal(tool.name, input));
        const requests = echo.take();
        assert.equal(requests.length, arrival ? 1 : 0, "the number of requests");
        if (arrival) await assertArrived(operation, arrival, requests[0]);
        count(arrival && [arrival.parameters.map(([, value]) => value), arrival.body?.value], tally);
        tally[arrival ? "calls" : "refusals"]++;
      } catch (error) {
        echo.take();
        faults.push(`${endpoint} ${JSON.stringify(input)?.slice(0, 300)}\n${(error as Error).message.slice(0, 1500)}`);
      }
      return arrival !== undefined;
    }

    for (let round = 0; round < rounds; ) {
      const call = randomCall(operation, random, DENSITIES[round % DENSITIES.length], random.chance(UNSPELLABLE_CHANCE));
      if (await check(call, expected(operation, call))) round++;
    }
    for (const call of exampleCalls(operation, random)) {
      await check(call, call);
      tally.examples++;
    }
    tally.operations++;
  }
  assert.ok(faults.length === 0, `${faults.length} faults with SEED=${SEED}:\n\n${faults.slice(0, FAULTS_SHOWN).join("\n\n")}`);
  return tally;
}
