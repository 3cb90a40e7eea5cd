#!/usr/bin/env bash
# Shell, Python and Node scripts as tools, through the official TypeScript clients.
source .ci/lib.sh
need_node

node_test tests/outside/scripts/*.test.ts
