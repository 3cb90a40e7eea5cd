#!/usr/bin/env bash
# The core stays small, is lint-free alone and with each feature, and refuses what it lacks.
source .ci/lib.sh

# Raise this only for a dependency that every server needs, and never past 170.
MAX_CORE_CRATES=158

crates=$(cargo tree --locked --no-default-features --edges normal,build --prefix none |
    cut -d' ' -f1,2 | grep -v '^toolrack ' | sort -u)
count=$(wc -l <<<"$crates")
((count <= MAX_CORE_CRATES)) || fail "the core has $count crates, up from $MAX_CORE_CRATES"
! grep -E '^(cc|cmake) ' <<<"$crates" || fail "the core needs a C compiler"
echo "ok: the core has $count crates, and no C"

for feature in '' $(sed -n 's/^default = //p' Cargo.toml | tr -d '[]",'); do
    cargo clippy --locked --quiet --no-default-features --features "$feature" --all-targets -- -D warnings
    echo "ok: the core with [$feature]"
done

need_core

# settings_of PROGRAM: its variables, flags and commands, a line each.
settings_of() {
    { "$1" --help && "$1" call --help; } | grep -oP '\bMCP_[A-Z_]+(?==)|^ +\K--[a-z-]+|^  \K[a-z]+(?=  )' | sort -u
}

mapfile -t missing < <(comm -23 <(settings_of "$TOOLRACK") <(settings_of "$CORE/toolrack"))
[[ " ${missing[*]} " == *' MCP_OAUTH_ISSUER '* ]] || fail "the core's help shows OAuth"
for name in "${missing[@]}"; do
    command=("$CORE/toolrack" "$name")
    [[ $name != MCP_* ]] || command=(env "$name=1" "$CORE/toolrack")
    if output=$(MCP_HTTP_PORT=0 timeout 10 "${command[@]}" 2>&1) || [[ $output != *"$name needs toolrack's"*feature* ]]; then
        fail "the core does not refuse $name by naming its feature: $output"
    fi
done
echo "ok: ${#missing[@]} settings and commands name their feature"
