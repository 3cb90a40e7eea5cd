#!/usr/bin/env bash
# Every operation of every real API description becomes a tool, and its values reach a local echo server unchanged.
source .ci/lib.sh
need_shared openapi/SOURCES.tsv
need_node

# The limit covers a whole file, and a debug build is slow to make the largest schemas.
node_test --test-timeout=600000 tests/outside/api/{descriptions,search,styles}.test.ts
