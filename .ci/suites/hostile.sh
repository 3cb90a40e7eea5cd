#!/usr/bin/env bash
# Oversized, deep, slow and deaf clients, against a server that may allocate 400 MB. Then calls that
# take much memory or CPU, against the budget. CASES names only some of the latter.
source .ci/lib.sh

if [[ -z ${CASES:-} ]]; then
    MCP_REQUEST_TIMEOUT_MS=5000 start_server prlimit --data=400000000 "$EXAMPLES/team" serve --workers 2
    SERVER_PID=$PID python3 -m unittest --verbose tests.outside.team.test_hostile.{Proportion,Hostile}
fi

need_optimised
spawn "$SCRATCH/heavy-api.log" prlimit --nofile=8192 python3 tests/outside/team/heavy_api.py
wait_until 60 test -s "$SCRATCH/heavy-api.log"
HEAVY_API_PORT=$(head -n 1 "$SCRATCH/heavy-api.log") \
    python3 -m unittest --verbose -k "${CASES:-test}" tests.outside.team.test_budget
