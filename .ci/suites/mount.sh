#!/usr/bin/env bash
# Other people's MCP servers, mounted over stdio and HTTP, through the official TypeScript clients.
source .ci/lib.sh
need_node
need_python

# The packages are installed without bytecode, and FastMCP is started several times.
export PYTHONPYCACHEPREFIX=$CACHE/pycache

node_test --test-concurrency=2 tests/outside/mount/*.test.ts
