#!/usr/bin/env bash
# Every reply in every revision, validated against the official MCP schemas.
source .ci/lib.sh
need_shared mcp-schema
need_node

node_test tests/outside/schemas/*.test.ts
