#!/usr/bin/env bash
# Every operation of every real API description becomes a tool, and is called on a local echo server.
source .ci/lib.sh
need_shared openapi/SOURCES.tsv
need_node

node_test tests/outside/api/descriptions.test.ts tests/outside/api/search.test.ts
