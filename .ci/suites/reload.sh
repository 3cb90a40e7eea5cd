#!/usr/bin/env bash
# `cargo dev` under connected clients, and the file that `toolrack new` writes.
source .ci/lib.sh
need_apt procps
need_node

# `cargo build` picks other features of the dependencies than `cargo test`; this builds them once.
cargo build --locked --quiet
export TREE=$SCRATCH/tree
tests/outside/daily/copy-tree.sh "$TREE"
unset CARGO_TARGET_DIR
node --test --test-reporter=spec tests/outside/daily/reload.test.ts

cd "$TREE"
rm src/tools/probe.rs
for name in shout get-weather match; do
    "$TOOLRACK" new "$name"
done
rustfmt --edition 2024 --check src/tools/*.rs
cargo test --locked --quiet --bin toolrack -- shout get_weather match_tool | tee "$SCRATCH/new.log"
grep -q 'ok. 6 passed' "$SCRATCH/new.log" || fail "the tests of the new tools did not all run"
