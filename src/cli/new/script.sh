#!/bin/sh
# --- toolrack
# description = "Repeats a text in capitals. The model reads this, so say what yours does."
# read_only = true
# inputs.text = { type = "string", description = "The text to repeat." }
# ---
set -eu
printf '%s\n' "$ARG_TEXT" | tr '[:lower:]' '[:upper:]'
