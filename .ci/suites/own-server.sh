#!/usr/bin/env bash
# An author's way through the manual, outside the checkout: `init`, the snippets with only the
# dependencies that the manual names, and the help desk with its page in headless Chromium.
source .ci/lib.sh
command -v chromium >/dev/null || [[ -n ${CHROMIUM:-} ]] || need_apt chromium
need_apt curl
need_node

# The projects share a folder, so that what they have in common is built once.
export CARGO_TARGET_DIR=$TARGET/own-server
BUILT=$CARGO_TARGET_DIR/debug

# expect BEHAVIOUR OUTPUT TEXT...: OUTPUT contains each TEXT.
expect() {
    local text
    for text in "${@:3}"; do
        [[ $2 == *"$text"* ]] || fail "$1: '$text' is not in: $2"
    done
    echo "ok: $1 (at $SECONDS s)"
}

# Cargo keeps a checkout for each address and commit. With a fixed address and fixed dates, the same
# tree needs only one.
REPOSITORY=$CARGO_TARGET_DIR/toolrack
rm -rf "$REPOSITORY"
mkdir -p "$REPOSITORY"
git ls-files -z --cached --others --exclude-standard |
    tar --null --files-from - --ignore-failed-read --create | tar --directory "$REPOSITORY" --extract
git -C "$REPOSITORY" init --quiet --initial-branch main
git -C "$REPOSITORY" add --all
GIT_AUTHOR_DATE=2026-01-01T00:00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00:00Z git -C "$REPOSITORY" \
    -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message 'The tree under test'

# ---- A new server ----

cd "$SCRATCH"
"$TOOLRACK" init shop --git "file://$REPOSITORY"
cd shop
# The help desk's versions, so that a new release of some crate neither breaks nor slows the suite.
cp "$ROOT/examples/helpdesk/Cargo.lock" .
# Each commit would otherwise leave a build of its own behind.
cargo clean --quiet --package toolrack --manifest-path "$ROOT/examples/helpdesk/Cargo.toml" --locked

expect 'its tests pass' "$(cargo test --quiet)" 'ok. 2 passed'
expect 'its tool answers' "$(cargo run --quiet -- call shout text=hello)" HELLO
cargo run --quiet -- new get_weather
expect 'a new tool is served' "$(cargo run --quiet -- list)" get_weather shout

start_server cargo dev
initialize() {
    curl --silent --fail --noproxy '*' --output "$SCRATCH/initialized" "$URL/mcp" \
        --header 'content-type: application/json' --header 'accept: application/json, text/event-stream' \
        --data '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"suite","version":"1"}}}'
}
wait_until 60 initialize
expect 'cargo dev serves under its own name' "$(<"$SCRATCH/initialized")" '"name":"shop"'
stop "$PID"

# ---- The manual's snippets ----

# What `init` added goes first, or it could hide a dependency that the manual forgets.
sed -i '/^\[dependencies\]/,/^\[/{/^[a-z]/{/^toolrack /!d}}' Cargo.toml
rm -r src/* build.rs
touch src/lib.rs
mapfile -t additions < <(sed -n 's/ *#.*//; /^cargo add /p' "$ROOT/docs/library.md")
((${#additions[@]})) || fail 'docs/library.md has no cargo add line'
for line in "${additions[@]}"; do
    read -ra words <<<"$line"
    "${words[@]}" --quiet
done
cargo add --quiet toolrack --git "file://$REPOSITORY" --features sources

for page in writing-tools library; do
    cp "$ROOT/docs/$page.md" src
    printf '#[doc = include_str!("%s.md")]\nmod %s {}\n' "$page" "${page//-/_}" >>src/lib.rs
done
snippets=$(cat src/*.md | grep -c '^```rust')
cargo test --doc --quiet | tee "$SCRATCH/snippets"
passed=$(awk '/^test result: ok/ { sum += $4 } END { print sum }' "$SCRATCH/snippets")
expect "all $snippets snippets build" "<$passed>" "<$snippets>"

# ---- The help desk ----

cd "$ROOT/examples/helpdesk"
cargo test --locked --quiet
cargo build --locked --quiet

cd "$SCRATCH"
expect 'install makes --db absolute' "$("$BUILT/helpdesk" install cursor --stdio --print --db tickets.db)" \
    --db "$(pwd -P)/tickets.db\""

start_server "$BUILT/helpdesk" --db tickets.db
CHROMIUM=${CHROMIUM:-$(command -v chromium)} node_test "$ROOT/tests/outside/daily/apps.test.ts"
[[ -s tickets.db ]] || fail 'the help desk did not use the file that --db names'
expect 'calls are audited' "$(grep audit "$LOG")" close_tickets invalid_input
