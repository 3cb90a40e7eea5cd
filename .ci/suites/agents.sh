#!/usr/bin/env bash
# Codex, Claude Code, Gemini CLI, opencode and the MCP Inspector, set up by `install`, with a mock model.
source .ci/lib.sh
need_shared openapi/qdrant.json
need_apt iproute2

# These programs call their makers when they can, so they run only where loopback is the whole network.
if unshare -n true 2>/dev/null; then
    isolate=(unshare -n)
elif unshare -rn true 2>/dev/null; then
    isolate=(unshare -rn)
else
    [[ -z ${CI:-} ]] || fail "cannot make a network namespace, without which the agents must not run"
    echo "skipped: cannot make a network namespace; run as root, or allow user namespaces" >&2
    exit "$SKIPPED"
fi

install_agents() {
    mkdir -p "$1"
    cp "$ROOT"/tests/outside/agents/package{,-lock}.json "$1"
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error
    # npm brings every build for this processor, and the tests run only one of each.
    rm -rf "$1"/node_modules/{,@anthropic-ai/}*-musl
}

need_node
AGENTS=$CACHE/agents-$(digest tests/outside/agents/package-lock.json)
cached "$AGENTS" install_agents "$AGENTS"

# A PATH of its own keeps out any agent that was installed beside Node.
mkdir "$SCRATCH/bin"
ln -s "$(node -p process.execPath)" "$SCRATCH/bin/node"

"${isolate[@]}" env -i PATH="$SCRATCH/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    AGENTS="$AGENTS" TOOLRACK="$TOOLRACK" EXAMPLES="$EXAMPLES" SHARED="$SHARED" SCRATCH="$SCRATCH" \
    bash -c "$(declare -f node_test); ip link set lo up && node_test \"\$@\"" agents \
    "$@" tests/outside/agents/agents.test.ts
