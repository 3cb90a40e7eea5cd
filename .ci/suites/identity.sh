#!/usr/bin/env bash
# People sign in at a real issuer, and reach Gitea and another API through one server, each as themselves.
source .ci/lib.sh
need_node
source .ci/gitea.sh

# Only an administrator's token may name another user in `Sudo`.
GITEA_TOKEN=$(gitea_user operator --admin)
export GITEA_TOKEN
start_gitea

node_test tests/outside/identity/*.test.ts
