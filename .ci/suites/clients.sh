#!/usr/bin/env bash
# The official TypeScript, Python and Rust clients, over HTTP and stdio.
source .ci/lib.sh
need_node
need_python

node_test tests/outside/clients/*.test.ts

start_server "$TOOLRACK"
export SHIPPED_URL=$URL/mcp
start_server "$EXAMPLES/conformance"
export FIXTURES_URL=$URL/mcp
python3 -m unittest --verbose tests/outside/clients/test_python.py

TOOLRACK=$TOOLRACK cargo run --locked --quiet --manifest-path tests/outside/rust-client/Cargo.toml --target-dir "$TARGET"
