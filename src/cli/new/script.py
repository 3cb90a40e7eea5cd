#!/usr/bin/env python3
# --- toolrack
# description = "Repeats a text in capitals. The model reads this, so say what yours does."
# read_only = true
# inputs.text = { type = "string", description = "The text to repeat." }
# ---
import json
import sys

arguments: dict[str, str] = json.load(sys.stdin)
print(json.dumps({"text": arguments["text"].upper()}))
