#!/usr/bin/env bash
# Oversized, deep, slow and deaf clients, against a server that may allocate 400 MB.
source .ci/lib.sh

MCP_REQUEST_TIMEOUT_MS=5000 start_server prlimit --data=400000000 "$EXAMPLES/team" serve --workers 2
SERVER_PID=$PID python3 -m unittest --verbose tests.outside.team.test_hostile.{Proportion,Hostile}
