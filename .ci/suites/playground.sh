#!/usr/bin/env bash
# The playground in headless Chromium, and /openapi.json against an outside validator.
source .ci/lib.sh
command -v chromium >/dev/null || [[ -n ${CHROMIUM:-} ]] || need_apt chromium
need_apt curl
need_node

CHROMIUM=${CHROMIUM:-$(command -v chromium)} \
    node --test --test-reporter=spec tests/outside/daily/playground.test.ts

for server in "$TOOLRACK" "$EXAMPLES/playground_fixture" "$EXAMPLES/conformance"; do
    MCP_API_KEY=a-key-for-this-test-0123456789 start_server "$server"
    curl --noproxy "*" --silent --show-error --fail --oauth2-bearer a-key-for-this-test-0123456789 \
        --output "$SCRATCH/openapi.json" "$URL/openapi.json"
    validate-api "$SCRATCH/openapi.json"
done
