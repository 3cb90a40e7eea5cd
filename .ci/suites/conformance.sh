#!/usr/bin/env bash
# The official conformance suite against examples/conformance, with no expected failures: on the core
# alone, and then mounted in toolrack.
source .ci/lib.sh
need_node
need_core

# require REVISION COUNT [SCENARIO...]: against "${server[@]}", the revision's COUNT scored scenarios
# pass, and so do the named ones, which the suite runs but does not score.
require() {
    local results
    results=$(mktemp -d "$SCRATCH/$1-XXXX")
    start_server "${server[@]}"
    conformance server --url "$URL/mcp" --requirements "$1" --output-dir "$results" >"$results.log" 2>&1 ||
        status=1
    conformance list --server --requirements "$1" | node tests/outside/conformance.ts "$results" "${@:2}" ||
        status=1
    stop "$PID"
}

status=0
server=("$CORE/examples/conformance")
require 2026-07-28 37 json-schema-2020-12 http-header-validation http-custom-header-server-validation \
    tasks-{lifecycle,capability-negotiation,wire-fields,request-state-removal,mrtr-input,request-headers} \
    tasks-{dispatch-and-envelope,required-task-error,mrtr-composition}
require 2025-11-25 30 json-schema-2020-12

start_server "$CORE/examples/conformance"
for address in "command = ['$CORE/examples/conformance', 'stdio']" "url = '$URL/mcp'"; do
    echo "mounted by ${address%% *}"
    printf 'menu = "all"\n[mcp.suite]\nprefix = ""\n%s\n' "$address" >"$SCRATCH/toolrack.toml"
    server=("$TOOLRACK" --config "$SCRATCH/toolrack.toml")
    require 2026-07-28 37 json-schema-2020-12 http-header-validation http-custom-header-server-validation
    [[ $address == url* ]] || require 2025-11-25 30 json-schema-2020-12
done
exit $status
