#!/usr/bin/env bash
# `cargo dev` under connected clients, and the file that `toolrack new` writes.
source .ci/lib.sh
need_apt curl procps
need_node

cargo build --locked --quiet
export TREE=$SCRATCH/tree
tests/outside/daily/copy-tree.sh "$TREE"
unset CARGO_TARGET_DIR
node --test --test-reporter=spec tests/outside/daily/reload.test.ts

cd "$TREE"
rm src/tools/probe.rs

# Another crate on the library. As a member of one workspace it shares what is already built.
printf '\n[workspace]\nmembers = ["mine"]\n' >>Cargo.toml
mkdir -p mine/src
cat >mine/Cargo.toml <<'TOML'
[package]
name = "mine"
edition = "2024"

[dependencies]
toolrack.path = ".."
garde = "*"
schemars = "*"
serde = "*"
TOML
echo 'mod greeter; fn main() -> std::process::ExitCode { toolrack::Server::builder().run() }' >mine/src/main.rs
cp src/tools/greeter.rs mine/src
greets() {
    [[ $(curl --silent --noproxy '*' --data '{"name":"Ada"}' "$URL/invoke/greeter") == *"$1, Ada"* ]]
}
start_server env --chdir=mine CARGO_NET_OFFLINE=true cargo dev
greets Hello || fail "another crate's tool did not answer"
sed -i 's/Hello,/Welcome,/' mine/src/greeter.rs
wait_until 60 greets Welcome
stop "$PID"
echo "another crate reloads too"

for name in shout get-weather match; do
    "$TOOLRACK" new "$name"
done
rustfmt --edition 2024 --check src/tools/*.rs
cargo test --locked --quiet --bin toolrack -- shout get_weather r#match | tee "$SCRATCH/new.log"
grep -q 'ok. 6 passed' "$SCRATCH/new.log" || fail "the tests of the new tools did not all run"
