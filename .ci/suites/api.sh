#!/usr/bin/env bash
# The projects and orders examples against their mock APIs, and an API behind TLS.
source .ci/lib.sh
need_apt openssl
need_node

export API_KEY=projects-test-key ORDERS_API_KEY=orders-test-key
start_server "$EXAMPLES/projects"
export API_BASE_URL=$URL
start_server "$EXAMPLES/orders" mock
export ORDERS_API_URL=$URL

node_test tests/outside/api/examples.test.ts tests/outside/api/tls.test.ts
