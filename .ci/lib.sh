# shellcheck shell=bash
# What every suite shares: `source .ci/lib.sh` from the repository root.
#
#   $ROOT      the repository             $TOOLRACK  the debug binary
#   $TARGET    cargo's target folder      $EXAMPLES  the folder of debug examples
#   $SCRATCH   an empty folder, removed at exit
#   $CACHE     installed tools, kept between runs and shared between checkouts
#   $SHARED    reference data that is not part of the repository (see need_shared)
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
TOOLRACK=${TOOLRACK:-$TARGET/debug/toolrack}
EXAMPLES=${EXAMPLES:-$TARGET/debug/examples}
CACHE=${TOOLRACK_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/toolrack-ci}
# Beside the main checkout, so that a linked worktree finds it too.
SHARED=${SHARED:-$(realpath -m "$(git -C "$ROOT" rev-parse --path-format=absolute --git-common-dir)/../../shared")}
SCRATCH=$(mktemp -d)
export ROOT TARGET TOOLRACK EXAMPLES CACHE SHARED SCRATCH
mkdir -p "$CACHE"

# The exit status by which a suite tells .ci/run that it did not run.
SKIPPED=77

fail() {
    echo "error: $*" >&2
    exit 1
}

# ---- Installing ----

# cached DIR COMMAND...: runs COMMAND to fill DIR, unless an earlier run completed it.
cached() {
    local dir=$1
    shift
    (
        flock 9
        [[ -e $dir/.complete ]] && exit
        rm -rf "$dir"
        "$@" >&2
        touch "$dir/.complete"
    ) 9>"$dir.lock"
}

digest() {
    cat "$@" | sha256sum | cut -c1-12
}

# need_apt PACKAGE...: Debian packages.
need_apt() {
    local package missing=() sudo=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    (
        flock 9
        "${sudo[@]}" apt-get update -qq
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
    ) 9>"$CACHE/apt.lock" >/dev/null
}

# need_conda PACKAGE[=VERSION]: puts a conda-forge package's programs on PATH.
need_conda() {
    local dir=$CACHE/conda-${1//[^[:alnum:].]/-}
    [[ -e $dir/.complete ]] || command -v micromamba >/dev/null || fail "install micromamba, which provides $1"
    cached "$dir" micromamba create --yes --quiet --prefix "$dir" --channel conda-forge "$1"
    export PATH=$dir/bin:$PATH
}

install_npm_packages() {
    mkdir -p "$1"
    cp "$ROOT"/tests/outside/package{,-lock}.json "$1"
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error
}

# need_node: a Node that runs TypeScript files as they are (22.18 or later), and the packages of
# tests/outside/package.json, importable from tests/outside/ and bench/ with their programs on PATH.
need_node() {
    [[ $(node -p process.features.typescript 2>/dev/null) == strip ]] || need_conda nodejs=22
    local dir
    dir=$CACHE/npm-$(digest "$ROOT/tests/outside/package-lock.json")
    cached "$dir" install_npm_packages "$dir"
    mkdir -p "$ROOT/bench"
    ln -sfn "$dir/node_modules" "$ROOT/tests/outside/node_modules"
    ln -sfn "$dir/node_modules" "$ROOT/bench/node_modules"
    export PATH=$dir/node_modules/.bin:$PATH
}

# node_test FILE...: Node's test runner, with a time limit so that a lost message cannot hang it.
node_test() {
    node --test --test-reporter=spec --test-timeout=180000 "$@"
}

install_python_packages() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile --requirement "$ROOT/tests/outside/requirements.txt"
}

# need_python: makes `python3` one that has the packages of tests/outside/requirements.txt.
need_python() {
    local dir
    dir=$CACHE/python-$(digest "$ROOT/tests/outside/requirements.txt")
    cached "$dir" install_python_packages "$dir"
    export PATH=$dir/bin:$PATH
}

# need_optimised: makes $TOOLRACK a build that is fast enough for heavy calls. OPTIMISED names one
# that is there already, such as a release build.
need_optimised() {
    [[ -n ${OPTIMISED:-} ]] || cargo build --locked --profile load --bin toolrack
    export TOOLRACK=${OPTIMISED:-$TARGET/load/toolrack}
}

# need_core: builds with no feature, into a folder of its own. Sets $CORE to the binary's folder.
need_core() {
    cargo build --locked --quiet --no-default-features --target-dir "$TARGET/core" --bin toolrack --example conformance
    export CORE=$TARGET/core/debug
}

# need_shared PATH: a file or folder under $SHARED. Without it the suite is skipped, except in CI.
need_shared() {
    [[ -e $SHARED/$1 ]] && return
    [[ -z ${CI:-} ]] || fail "$SHARED/$1 is missing"
    echo "skipped: $SHARED/$1 is missing; set SHARED to the folder that holds $1" >&2
    exit "$SKIPPED"
}

# ---- Processes ----

started=()

# spawn LOG COMMAND...: runs COMMAND in the background until the suite ends. Sets $PID.
spawn() {
    local log=$1
    shift
    : >"$log"
    "$@" </dev/null >>"$log" 2>&1 &
    PID=$!
    started+=("$PID")
}

# stop PID: ends a process that `spawn` started, by force if it takes over 5 seconds.
stop() {
    local pid others=()
    for pid in "${started[@]}"; do
        [[ $pid == "$1" ]] || others+=("$pid")
    done
    started=("${others[@]}")
    kill "$1" 2>/dev/null || return 0
    timeout 5 tail --pid="$1" --sleep-interval=0.05 -f /dev/null || kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# wait_until SECONDS COMMAND...: repeats COMMAND until it succeeds.
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*"
        sleep 0.05
    done
}

free_port() {
    python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

read_server_url() {
    URL=$(grep -oP -m1 'listening on \Khttp://[^\s/,]+' "$LOG") && return
    kill -0 "$PID" 2>/dev/null || fail "the server stopped at start-up: $(cat "$LOG")"
    return 1
}

# start_server [COMMAND...]: starts toolrack, or a program with the same command line, on a free
# port unless MCP_HTTP_PORT is set. Sets $URL (http://127.0.0.1:PORT), $PID and $LOG.
#
#   MCP_API_KEY=secret start_server "$TOOLRACK" serve --workers 1
start_server() {
    (($#)) || set -- "$TOOLRACK"
    LOG=$(mktemp "$SCRATCH/server-XXXX.log")
    MCP_HTTP_PORT=${MCP_HTTP_PORT:-0} spawn "$LOG" "$@"
    wait_until 60 read_server_url
    export URL
}

clean_up() {
    local status=$? pid log
    for pid in "${started[@]}"; do
        stop "$pid"
    done
    if ((status != 0 && status != SKIPPED)); then
        for log in "$SCRATCH"/*.log; do
            [[ -s $log ]] && tail --verbose --lines=30 "$log" >&2
        done
    fi
    rm -rf "$SCRATCH"
    exit "$status"
}
trap clean_up EXIT
trap 'exit 143' INT TERM
