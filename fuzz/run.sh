#!/usr/bin/env bash
# Fuzzes each target in turn, from its seeds. Needs `cargo install --locked cargo-fuzz`.
#
#   fuzz/run.sh [SECONDS [TARGET...]]
#
# What each target checks is in src/fuzzing.rs. Add an input that fails to the target's file in
# seeds/, one to a line with <newline> for a line break, and `cargo test` will run it from then on.
set -euo pipefail
cd "$(dirname "$0")"

seconds=${1:-120}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list)
[[ -e Cargo.lock ]] || cp ../Cargo.lock .

for target in "${targets[@]}"; do
    mkdir -p "corpus/$target"
    count=0
    while IFS= read -r seed; do
        printf %s "${seed//<newline>/$'\n'}" >"corpus/$target/seed-$count"
        count=$((count + 1))
    done <"seeds/$target.txt"
    # Our code has no `unsafe`, and without a sanitizer stable Rust will do.
    cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- \
        -max_total_time="$seconds" -timeout=10 -max_len=4096
done
