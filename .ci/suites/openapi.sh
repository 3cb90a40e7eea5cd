#!/usr/bin/env bash
# Every operation of every real API description becomes a tool, and its values reach a local echo server unchanged.
source .ci/lib.sh
need_shared openapi/SOURCES.tsv
need_node
need_optimised

node_test tests/outside/api/{descriptions,search,styles}.test.ts
