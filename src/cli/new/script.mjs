#!/usr/bin/env node
// --- toolrack
// description = "Repeats a text in capitals. The model reads this, so say what yours does."
// read_only = true
// inputs.text = { type = "string", description = "The text to repeat." }
// ---
import process from "node:process";
import { json } from "node:stream/consumers";

const { text } = /** @type {{ text: string }} */ (await json(process.stdin));
process.stdout.write(JSON.stringify({ text: text.toUpperCase() }));
