#!/usr/bin/env bash
# The official clients sign in through a real authorization server, and bad tokens are refused.
source .ci/lib.sh
need_node

node_test tests/outside/team/oauth.test.ts
