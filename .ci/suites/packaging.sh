#!/usr/bin/env bash
# Installed from the packaged crate and from a git URL, the binary serves its tools and its page.
source .ci/lib.sh
need_apt curl

# The copy has a target folder with the dependencies built, so only toolrack itself is compiled.
cargo build --locked --quiet
TREE=$SCRATCH/tree
tests/outside/daily/copy-tree.sh "$TREE"
export CARGO_TARGET_DIR=$TREE/target

# install_and_check NAME SOURCE...
install_and_check() {
    local root=$SCRATCH/$1 file
    shift
    cargo install --locked --debug --quiet --root "$root" "$@"
    rm -rf "$SCRATCH/unpacked"
    start_server env --chdir="$root" "$root/bin/toolrack"
    [[ $(curl --noproxy "*" --silent --data '{"name":"Ada"}' "$URL/invoke/greeter") == '{"message":"Hello, Ada!"}' ]] ||
        fail "greeter did not answer"
    diff <("$TOOLRACK" list --json) <("$root/bin/toolrack" list --json)
    curl --noproxy "*" --silent --header 'Accept: text/html' "$URL/" | cmp - src/transport/http/playground/index.html
    for file in src/transport/http/playground/*.{js,css,svg}; do
        curl --noproxy "*" --silent "$URL/playground/${file##*/}" | cmp - "$file"
    done
    stop "$PID"
    echo "ok: ${root##*/}"
}

# Outside a repository, cargo would leave hidden files out of the package.
git -C "$TREE" init --quiet
git -C "$TREE" add --all
git -C "$TREE" -c user.name=ci -c user.email=ci@example.invalid commit --quiet --message 'The tree under test'

# The macros are a package of their own, which a registry would have.
macros=(--config "patch.crates-io.toolrack-macros.path='$TREE/macros'")
cargo package "${macros[@]}" --manifest-path "$TREE/Cargo.toml" --no-verify --allow-dirty --quiet
mkdir "$SCRATCH/unpacked"
tar --extract --touch --strip-components=1 --directory "$SCRATCH/unpacked" --file "$TREE"/target/package/toolrack-*.crate
install_and_check from-crate "${macros[@]}" --path "$SCRATCH/unpacked"

install_and_check from-git --git "file://$TREE" toolrack
