#!/usr/bin/env bash
# The official conformance suite against examples/conformance on the core alone, with no expected failures.
source .ci/lib.sh
need_node
need_core

# require REVISION COUNT [SCENARIO...]: the revision's COUNT scored scenarios pass, and so do the
# named ones, which the suite runs but does not score.
require() {
    local results=$SCRATCH/$1
    start_server "$CORE/examples/conformance"
    conformance server --url "$URL/mcp" --requirements "$1" --output-dir "$results" >"$SCRATCH/$1.log" 2>&1 ||
        status=1
    conformance list --server --requirements "$1" | node tests/outside/conformance.ts "$results" "${@:2}" ||
        status=1
    stop "$PID"
}

status=0
require 2026-07-28 37 json-schema-2020-12 http-header-validation http-custom-header-server-validation \
    tasks-{lifecycle,capability-negotiation,wire-fields,request-state-removal,mrtr-input,request-headers} \
    tasks-{dispatch-and-envelope,required-task-error,mrtr-composition}
require 2025-11-25 30 json-schema-2020-12
exit $status
