#!/usr/bin/env bash
# A real service, wrapped from the description that it serves, used through an official client.
source .ci/lib.sh
need_node
source .ci/gitea.sh

GITEA_TOKEN=$(gitea_user tester)
export GITEA_TOKEN
start_gitea

node_test tests/outside/api/gitea.test.ts
